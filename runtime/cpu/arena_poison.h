// To AddressSanitizer an arena is one block, in which a stray access goes unseen. So in its builds
// each buffer is poisoned before the first kernel that uses it and after the last one.
#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>

#if defined(__SANITIZE_ADDRESS__)
#define WEFT_POISONS_ARENAS
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_POISONS_ARENAS
#endif
#endif

namespace weft::detail::cpu {

class ArenaPoison {
 public:
#ifdef WEFT_POISONS_ARENAS
  explicit ArenaPoison(const KernelList& list);
  /// Runs `kernel`, which is the list's at `index`. A step runs them in order, from the first.
  void run(const CpuKernel& kernel, size_t index, const Frame& frame) const;

 private:
  struct Block {
    int buffer;
    int64_t bytes;
  };

  void set_all(const Frame& frame, bool poisoned) const;

  // Per kernel.
  std::vector<std::vector<Block>> born_;
  std::vector<std::vector<Block>> dying_;
#else
  explicit ArenaPoison(const KernelList& /*list*/) {}
  void run(const CpuKernel& kernel, size_t /*index*/, const Frame& frame) const {
    kernel.run(frame);
  }
#endif
};

}  // namespace weft::detail::cpu
