#pragma once

#include <weft/graph/memory.h>

#include <optional>
#include <utility>

namespace weft::detail::cpu {

/// Workspace that lasts through one run of a loop. The kernels inside keep there what they derive
/// from data that no step changes, as a product does with its packed weights.
class LoopMemory {
 public:
  class Share {
   public:
    Share(const LoopMemory& memory, int64_t offset) : memory_(&memory), offset_(offset) {}

    std::byte* data() const { return memory_->data_ + offset_; }
    /// True once in each run of the loop, when the caller must fill it.
    bool needs_filling() { return std::exchange(filled_in_, memory_->runs_) != memory_->runs_; }

   private:
    const LoopMemory* memory_;
    int64_t offset_;
    uint64_t filled_in_ = 0;
  };

  explicit LoopMemory(int64_t most_bytes) : most_bytes_(most_bytes) {}

  std::optional<Share> reserve(int64_t bytes) {
    if (bytes > most_bytes_ - bytes_) return std::nullopt;
    return Share(*this, std::exchange(bytes_, bytes_ + round_up(bytes)));
  }
  int64_t bytes() const { return bytes_; }

  void begin_run(std::byte* data) {
    data_ = data;
    ++runs_;
  }

 private:
  int64_t most_bytes_;
  int64_t bytes_ = 0;
  std::byte* data_ = nullptr;
  uint64_t runs_ = 0;
};

}  // namespace weft::detail::cpu
