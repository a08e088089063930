#include <weft/runtime/ir/steadiness.h>

namespace weft::detail {

Steadiness::Steadiness(const KernelList& list) : lasts(list.roots()) {
  lasts.flip();
  for (const Buffer& buffer : list.buffers) varies.push_back(buffer.kind == Buffer::Kind::feed);
  for (const Assignment& assignment : list.assignments) varies[assignment.variable] = true;
  for (size_t buffer = 0; buffer < varies.size(); ++buffer) {
    if (varies[buffer]) lasts[buffer] = false;
  }
  for (const Kernel& kernel : list.kernels) {
    bool is_varying = false;
    bool is_lasting = !kernel.can_fail() && kernel.traits().effects == Effects::none;
    for_each_read(kernel, [&](const View& view) {
      is_varying = is_varying || varies[view.buffer];
      is_lasting = is_lasting && lasts[view.buffer];
    });
    // A later kernel may yet add something that varies to an assembled buffer.
    const bool has_several_stores = kernel.before.stores.size() + kernel.after.stores.size() > 1;
    for_each_write(kernel, [&](const View& view) {
      const bool is_uncertain = has_several_stores && list.buffers[view.buffer].assembled;
      is_lasting = is_lasting && lasts[view.buffer] && !is_uncertain;
    });
    for_each_write(kernel, [&](const View& view) {
      if (is_varying) varies[view.buffer] = true;
      if (!is_lasting) lasts[view.buffer] = false;
    });
  }
}

}  // namespace weft::detail
