#include <weft/runtime/ir/lifetimes.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

bool copies_onto_itself(const Kernel& kernel) {
  const Stage& stage = kernel.after;
  return kernel.is_elementwise() && !kernel.pinned && stage.loads.size() == 1 &&
         plain_store(stage) == stage.loads[0];
}

}  // namespace

void overwrite(KernelList& list) {
  std::vector<int64_t> last(list.buffers.size(), -1);
  for (const Lifetime& lifetime : arena_lifetimes(list)) last[lifetime.buffer] = lifetime.last;
  std::vector<int> renamed(list.buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  std::vector<bool> written(list.buffers.size());
  const auto interchangeable = [&](int a, int b) {
    const Buffer& x = list.buffers[a];
    const Buffer& y = list.buffers[b];
    return x.kind == Buffer::Kind::arena && y.kind == x.kind && x.dtype == y.dtype &&
           x.count == y.count;
  };
  for (int64_t index = 0; index < std::ssize(list.kernels); ++index) {
    Kernel& kernel = list.kernels[index];
    const auto rename = [&](View& view) { view.buffer = renamed[view.buffer]; };
    for_each_view(kernel, rename);
    for_each_write(kernel, [&](const View& output) {
      const int fresh = output.buffer;
      if (written[fresh]) return;
      written[fresh] = true;
      for_each_read(kernel, [&](const View& input) {
        const int dying = input.buffer;
        if (renamed[fresh] != fresh || last[dying] != index || !interchangeable(fresh, dying) ||
            !can_overwrite(kernel, fresh, dying)) {
          return;
        }
        renamed[fresh] = dying;
        last[dying] = std::max(last[fresh], index + 1);
      });
    });
    for_each_write(kernel, rename);
  }
  std::erase_if(list.kernels, copies_onto_itself);
}

}  // namespace weft::detail
