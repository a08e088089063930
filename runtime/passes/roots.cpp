#include <weft/runtime/passes/passes.h>

namespace weft::detail {

void prune(KernelList& list) {
  std::vector<bool> needed = list.roots();
  std::vector<bool> dead(list.kernels.size(), true);
  for (auto index = std::ssize(list.kernels) - 1; index >= 0; --index) {
    const Kernel& kernel = list.kernels[index];
    for_each_write(kernel, [&](const View& view) {
      if (needed[view.buffer]) dead[index] = false;
    });
    if (!dead[index]) for_each_read(kernel, [&](const View& view) { needed[view.buffer] = true; });
  }
  list.remove_kernels(dead);
}

void separate_roots(KernelList& list) {
  std::vector<bool> taken(list.buffers.size());
  const auto separate = [&](View& view) {
    const Buffer& buffer = list.buffers[view.buffer];
    if (buffer.kind == Buffer::Kind::arena && list.is_whole(view) && !taken[view.buffer]) {
      taken[view.buffer] = true;
      return;
    }
    const View own = list.add_buffer(view.dims, view.dtype);
    list.buffers.back().is_copy = true;
    if (view.size() > 0) list.kernels.push_back(copy_kernel(view, own, {}));
    view = own;
  };
  for (int64_t slot = 0; slot < std::ssize(list.results); ++slot) {
    separate(list.results[slot]);
    Buffer& buffer = list.buffers[list.results[slot].buffer];
    buffer.kind = Buffer::Kind::result;
    buffer.slot = slot;
  }
  std::erase_if(list.assignments, [](const Assignment& entry) { return entry.value.size() == 0; });
  for (Assignment& assignment : list.assignments) separate(assignment.value);
}

}  // namespace weft::detail
