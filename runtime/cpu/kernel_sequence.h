#pragma once

#include <weft/runtime/cpu/arena_poison.h>
#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {

/// The kernels of one list, ready to run in turn.
class KernelSequence {
 public:
  /// Takes the kernels of `list`, whose buffers `target` has.
  KernelSequence(KernelList& list, const Target& target);

  size_t size() const { return kernels_.size(); }
  int64_t scratch_bytes() const { return scratch_bytes_; }
  int64_t shared_bytes() const { return shared_bytes_; }

  /// As Executable::tasks.
  std::vector<int64_t> tasks() const;

  /// One pass through the kernels. Times add to those in `frame.seconds`.
  class Run {
   public:
    Run(const KernelSequence& sequence, const Frame& frame)
        : sequence_(sequence), frame_(frame), poison_(sequence.lifetimes_, frame) {}

    void kernel(size_t index) {
      if (frame_.seconds != nullptr) return timed(index);
      poison_.run(*sequence_.kernels_[index], index, frame_);
    }

   private:
    void timed(size_t index);

    const KernelSequence& sequence_;
    const Frame& frame_;
    ArenaPoison poison_;
  };

 private:
  ArenaPoison::Lifetimes lifetimes_;
  std::vector<std::unique_ptr<CpuKernel>> kernels_;
  // Of each kernel in a profile, where a loop is followed by its body. The last is their number.
  std::vector<int64_t> positions_{0};
  int64_t scratch_bytes_ = 0;
  int64_t shared_bytes_ = 0;
};

}  // namespace weft::detail::cpu
