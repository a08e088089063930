#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>

namespace weft::detail {

static_assert(std::endian::native == std::endian::little,
              "file formats assume a little-endian host");

/// Turns big-endian elements of `width` bytes into native ones.
inline void swap_bytes(std::span<std::byte> bytes, size_t width) {
  for (size_t start = 0; width > 1 && start < bytes.size(); start += width) {
    std::ranges::reverse(bytes.subspan(start, width));
  }
}

}  // namespace weft::detail
