#pragma once

#include <weft/runtime/backend/backend.h>

#include <atomic>

namespace weft::detail {

/// Scratch memory that grows to the largest plan run on it.
class Arena {
 public:
  explicit Arena(Backend& backend) : backend_(backend) {}

  std::byte* reserve(int64_t bytes) {
    if (bytes > bytes_) {
      memory_.reset();
      bytes_ = 0;
      memory_ = backend_.allocate(bytes);
      bytes_ = bytes;
      static std::atomic<int64_t> allocations = 0;
      serial_ = ++allocations;
    }
    return memory_.get();
  }

  /// Tells its present memory from any other arena's, and from earlier memory at the same address.
  int64_t serial() const { return serial_; }

 private:
  Backend& backend_;
  Memory memory_;
  int64_t bytes_ = 0;
  int64_t serial_ = 0;
};

}  // namespace weft::detail
