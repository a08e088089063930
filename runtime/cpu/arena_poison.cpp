#include <weft/runtime/cpu/arena_poison.h>

#ifdef WEFT_POISONS_ARENAS
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <map>

namespace weft::detail::cpu {

// The lifetimes are not taken from the memory planner, since they are to check it.
ArenaPoison::ArenaPoison(const KernelList& list)
    : born_(list.kernels.size()), dying_(list.kernels.size()) {
  std::map<int, size_t> last_use;
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    for_each_view(list.kernels[index], [&](const View& view) {
      const Buffer& buffer = list.buffers[view.buffer];
      if (buffer.kind != Buffer::Kind::arena || buffer.count == 0) return;
      const bool is_first = last_use.insert_or_assign(view.buffer, index).second;
      if (is_first) born_[index].push_back({view.buffer, buffer.bytes()});
    });
  }
  for (const auto& [buffer, index] : last_use) {
    dying_[index].push_back({buffer, list.buffers[buffer].bytes()});
  }
}

void ArenaPoison::run(const CpuKernel& kernel, size_t index, const Frame& frame) const {
  if (index == 0) set_all(frame, true);
  for (const auto& [buffer, bytes] : born_[index]) {
    __asan_unpoison_memory_region(frame.buffers[buffer], bytes);
    // A float that is read before it is written is then NaN, not a likely value from before.
    std::fill_n(frame.buffers[buffer], bytes, std::byte{0xff});
  }
  try {
    kernel.run(frame);
  } catch (...) {
    set_all(frame, false);
    throw;
  }
  for (const auto& [buffer, bytes] : dying_[index]) {
    __asan_poison_memory_region(frame.buffers[buffer], bytes);
  }
  // Other plans lay the same arena out in other ways.
  if (index + 1 == born_.size()) set_all(frame, false);
}

// With the padding after each buffer.
void ArenaPoison::set_all(const Frame& frame, bool poisoned) const {
  const auto set = poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  for (const std::vector<Block>& blocks : born_) {
    for (const auto& [buffer, bytes] : blocks) set(frame.buffers[buffer], round_up(bytes));
  }
}

}  // namespace weft::detail::cpu
#endif
