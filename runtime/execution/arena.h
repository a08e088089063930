#pragma once

#include <weft/runtime/backend/backend.h>

namespace weft::detail {

/// Scratch memory that grows to the largest plan run on it.
class Arena {
 public:
  explicit Arena(Backend& backend) : backend_(backend) {}

  const Memory& reserve(int64_t bytes) {
    if (bytes > bytes_) {
      memory_.reset();
      bytes_ = 0;
      memory_ = backend_.allocate(bytes);
      bytes_ = bytes;
    }
    return memory_;
  }

 private:
  Backend& backend_;
  Memory memory_;
  int64_t bytes_ = 0;
};

}  // namespace weft::detail
