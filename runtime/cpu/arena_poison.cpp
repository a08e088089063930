#include <weft/runtime/cpu/arena_poison.h>
#include <weft/runtime/ir/lifetimes.h>

#ifdef WEFT_POISONS_ARENAS
#include <sanitizer/asan_interface.h>

#include <algorithm>

namespace weft::detail::cpu {

ArenaPoison::Lifetimes::Lifetimes(const KernelList& list)
    : born(list.kernels.size()), dying(list.kernels.size()) {
  for (const auto& [buffer, first, last] : arena_lifetimes(list)) {
    const Block block{buffer, list.buffers[buffer].bytes()};
    born[first].push_back(block);
    dying[last].push_back(block);
  }
}

// The later ones are born twice, since one that dies between may have been in the same place.
void ArenaPoison::Lifetimes::join(size_t first, size_t count) {
  for (size_t index = first + 1; index < first + count; ++index) {
    for (Block& block : born[index]) {
      block.is_filled = false;
      born[first].push_back(block);
    }
  }
}

ArenaPoison::ArenaPoison(const Lifetimes& lifetimes, const Frame& frame)
    : lifetimes_(lifetimes), frame_(frame) {
  set_all(true);
}

void ArenaPoison::run(const CpuKernel& kernel, size_t index, const Frame& frame) {
  // A kernel has failed, and only those still run that other ranks wait for.
  if (index != next_) {
    set_all(false);
    return kernel.run(frame);
  }
  for (const auto& [buffer, bytes, is_filled] : lifetimes_.born[index]) {
    __asan_unpoison_memory_region(frame_.buffers[buffer], bytes);
    // A float that is read before it is written is then NaN, not a likely value from before.
    if (is_filled) std::fill_n(frame_.buffers[buffer], bytes, std::byte{0xff});
  }
  kernel.run(frame);
  for (const auto& [buffer, bytes, is_filled] : lifetimes_.dying[index]) {
    __asan_poison_memory_region(frame_.buffers[buffer], bytes);
  }
  ++next_;
}

// With the padding after each buffer.
void ArenaPoison::set_all(bool poisoned) const {
  const auto set = poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  for (const std::vector<Lifetimes::Block>& blocks : lifetimes_.born) {
    for (const auto& [buffer, bytes, is_filled] : blocks)
      set(frame_.buffers[buffer], round_up(bytes));
  }
}

}  // namespace weft::detail::cpu
#endif
