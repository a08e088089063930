// A product as dot products, for a right factor whose columns are contiguous, as those of a
// Linear's weight are. It reads that factor where it lies.
#pragma once

#include <weft/runtime/cpu/product/gemm.h>

namespace weft::detail::cpu {

/// With more, packing the right factor pays.
constexpr int64_t kMostStreamingRows = 32;

struct DotColumns {
  const std::byte* data;
  int64_t stride;  ///< From one column to the next.
  int64_t depth;
  int64_t cols;
};

struct Dots {
  /// Packed rows are filled up with zeros to a multiple of this.
  int64_t depth_unit;
  /// More would fill the lanes of a vector well enough by themselves.
  int64_t most_rows;

  /// Copies a row, whose elements are `stride` apart, into the order in which `multiply` reads it.
  void (*pack_row)(const std::byte* row, int64_t stride, int64_t depth, std::byte* packed);

  /// Stores the product of so many packed rows and `b` in `c`. An element's value does not depend
  /// on its neighbours.
  void (*multiply)(const Tile& c, const std::byte* packed, int64_t rows, const DotColumns& b);
};

}  // namespace weft::detail::cpu
