#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft::detail {

/// A cache line, and the widest vector register.
constexpr int64_t kAlignment = 64;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t value, int64_t multiple = kAlignment) {
  return ceil_div(value, multiple) * multiple;
}

using Memory = std::shared_ptr<std::byte>;

/// Aligned, uninitialised host memory. Throws an Error that gives the size if there is none.
Memory allocate_host(int64_t bytes);

}  // namespace weft::detail
