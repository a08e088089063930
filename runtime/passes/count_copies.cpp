#include <weft/runtime/passes/passes.h>

namespace weft::detail {

void count_copies(KernelList& list) {
  const std::vector<bool> used = list.buffers_in_use();
  list.bytes_copied = 0;
  for (size_t index = 0; index < used.size(); ++index) {
    if (used[index] && list.buffers[index].is_copy)
      list.bytes_copied += list.buffers[index].bytes();
  }
}

}  // namespace weft::detail
