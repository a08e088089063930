// Offsets count elements. They come from tables, which serve transposes, strides and convolutions
// alike.
#pragma once

#include <weft/graph/dtype.h>
#include <weft/runtime/cpu/product/lookahead.h>
#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

/// Element (i, k) lies at `row_offsets[i] + depth_offsets[k]`.
struct LeftFactor {
  const std::byte* data;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t rows;
  int64_t depth;
};

/// Element (k, j) lies at `depth_offsets[k] + j * step`.
struct RightFactor {
  const std::byte* data;
  const int64_t* depth_offsets;
  int64_t step;
  int64_t depth;
  int64_t cols;
};

/// Packed columns.
struct Panels {
  const std::byte* data;
  int64_t height;  ///< The rows from one panel to the next.
};

/// The parts of a matrix product that run on one thread.
struct Gemm {
  static constexpr int64_t kLeftPadding = 32;

  /// The block that one pass keeps in vector registers.
  int64_t register_rows;
  int64_t register_cols;
  bool has_pairs;  ///< Whether a packed element is two steps of the depth, in bf16.

  /// Copies `b` into panels that are `register_cols` wide, the last one filled up with zeros.
  Panels (*pack_right)(const RightFactor& b, std::byte* panels);

  /// Gives up to 64 rows in the form that `multiply` reads. A copy has up to `kLeftPadding` more
  /// elements in each. `tables` has room for an offset for each row and each step of the depth.
  LeftFactor (*pack_left)(const LeftFactor& a, std::byte* packed, int64_t* tables);

  /// Stores `a * b` in `c`, or adds it. The rows of `c` are padded to `register_cols`. An element's
  /// value does not depend on its neighbours. Meanwhile it works through `ahead`.
  void (*multiply)(const Tile& c, bool adds, const LeftFactor& a, const Panels& b, int64_t cols,
                   Lookahead& ahead);

  /// Adds a whole number of vectors to others.
  void (*add)(std::byte* to, const std::byte* from, int64_t count);
};

}  // namespace weft::detail::cpu
