#pragma once

#include <weft/graph/dtype.h>
#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

/// `a[i][k]` lies at `a + a_rows[i] + a_depth[k]`, and `b[k][j]` at `b + b_depth[k] + j * b_step`,
/// counted in elements. Tables serve transposes, strides and convolutions alike.
struct Factors {
  const std::byte* a;
  const int64_t* a_rows;
  const int64_t* a_depth;
  const std::byte* b;
  const int64_t* b_depth;
  int64_t b_step;
  bool a_is_transposed;  ///< Its rows are neighbours in memory, and its columns far apart.
};

/// The product of one block of rows and columns, on one thread.
struct Gemm {
  /// The most that one call of `multiply` should sum over.
  static constexpr int64_t kMaxDepth = 256;

  /// The block that one pass keeps in vector registers.
  int64_t register_rows;
  int64_t register_cols;

  int64_t (*scratch_bytes)(int64_t rows, int64_t depth);

  /// Stores `a * b` in `c`, or adds it. The rows of `c` are padded to `register_cols`. An element's
  /// value does not depend on the block that it is part of.
  void (*multiply)(const Tile& c, bool adds, const Factors& factors, int64_t rows, int64_t cols,
                   int64_t depth, std::byte* scratch);

  /// Adds a whole number of vectors to others.
  void (*add)(std::byte* to, const std::byte* from, int64_t count);
};

/// For f32, f64 and i64.
Gemm gemm_for(DType dtype);

}  // namespace weft::detail::cpu
