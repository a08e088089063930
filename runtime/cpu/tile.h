#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

/// A two-dimensional block of elements. Strides count elements.
struct Tile {
  std::byte* data;
  int64_t row_stride;
  int64_t col_stride;

  template <class T>
  T* row(int64_t index) const {
    return reinterpret_cast<T*>(data) + index * row_stride;
  }
};

/// One vector loop: `out = f(a, b, c)` over rows x cols elements. `out` may be one of the operands.
using TileLoop = void (*)(const Tile& out, const Tile& a, const Tile& b, const Tile& c,
                          int64_t rows, int64_t cols);

}  // namespace weft::detail::cpu
