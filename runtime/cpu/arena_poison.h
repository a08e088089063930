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

#ifdef WEFT_POISONS_ARENAS

/// Lasts for one step, since other plans lay the same arena out in other ways.
class ArenaPoison {
 public:
  struct Lifetimes {
    explicit Lifetimes(const KernelList& list);
    /// The kernel at `first` does the work of so many.
    void join(size_t first, size_t count);

    struct Block {
      int buffer;
      int64_t bytes;
      bool is_filled = true;  ///< With NaN, when it is born.
    };
    // Per kernel.
    std::vector<std::vector<Block>> born;
    std::vector<std::vector<Block>> dying;
  };

  ArenaPoison(const Lifetimes& lifetimes, const Frame& frame);
  ~ArenaPoison() { set_all(false); }
  ArenaPoison(const ArenaPoison&) = delete;
  ArenaPoison& operator=(const ArenaPoison&) = delete;

  /// Runs `kernel`, which is the list's at `index`.
  void run(const CpuKernel& kernel, size_t index, const Frame& frame);

 private:
  void set_all(bool poisoned) const;

  const Lifetimes& lifetimes_;
  const Frame& frame_;
  size_t next_ = 0;
};

#else

struct ArenaPoison {
  struct Lifetimes {
    explicit Lifetimes(const KernelList& /*list*/) {}
    static void join(size_t /*first*/, size_t /*count*/) {}
  };

  ArenaPoison(const Lifetimes& /*lifetimes*/, const Frame& /*frame*/) {}
  static void run(const CpuKernel& kernel, size_t /*index*/, const Frame& frame) {
    kernel.run(frame);
  }
};

#endif

}  // namespace weft::detail::cpu
