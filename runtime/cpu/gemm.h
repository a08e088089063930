#pragma once

#include <weft/graph/dtype.h>
#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

/// The product of one block of rows and columns, on one thread.
struct Gemm {
  /// The block that one pass keeps in vector registers.
  int64_t register_rows;
  int64_t register_cols;

  int64_t (*scratch_bytes)(int64_t rows, int64_t depth);

  /// `c = a * b`, where `a` and `b` have any strides. The rows of `c` are padded to
  /// `register_cols`. An element's value does not depend on the block that it is part of.
  void (*multiply)(const Tile& c, const Tile& a, const Tile& b, int64_t rows, int64_t cols,
                   int64_t depth, std::byte* scratch);
};

/// For f32, f64 and i64.
Gemm gemm_for(DType dtype);

}  // namespace weft::detail::cpu
