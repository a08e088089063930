#pragma once

#include <weft/graph/memory.h>

#include <functional>
#include <map>

namespace stand_in {

/// Device memory. It starts as NaN, has a page on each side that may never be touched, and may
/// itself be touched only inside `while_open`: host code that reads it crashes, as it would.
class GuardedMemory {
 public:
  GuardedMemory() = default;
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  weft::detail::Memory allocate(int64_t bytes);
  /// Whether one allocation holds all of these bytes.
  bool holds(const std::byte* data, int64_t bytes) const;
  /// Throws if `work` wrote to the slack that alignment leaves around an allocation.
  void while_open(const std::function<void()>& work) const;

 private:
  struct Allocation {
    std::byte* pages;
    int64_t page_bytes;
    int64_t bytes;
  };

  void protect_all(int protection) const;

  std::map<const std::byte*, Allocation> allocations_;
};

}  // namespace stand_in
