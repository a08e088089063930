#include <weft/runtime/passes/passes.h>

namespace weft::detail {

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
  for (int64_t index = 0; index < std::ssize(list.results); ++index) {
    separate(list.results[index]);
    Buffer& buffer = list.buffers[list.results[index].buffer];
    buffer.kind = Buffer::Kind::result;
    buffer.index = index;
  }
  std::erase_if(list.assignments, [](const Assignment& entry) { return entry.value.size() == 0; });
  for (Assignment& assignment : list.assignments) separate(assignment.value);
}

}  // namespace weft::detail
