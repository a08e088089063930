#pragma once

#include <weft/runtime/cpu/grid.h>
#include <weft/runtime/cpu/product/gemm.h>

namespace weft::detail::cpu {

/// For a product of `dims`, which are (batch..., rows, cols): see `MatmulStrategy::parts`.
int64_t count_parts(const Extents& dims, int64_t depth);

/// How a product is cut up. The parts and the passes decide the order of the additions, so they
/// follow the shape alone. No element's value depends on the blocks, which may follow the threads.
struct MatmulStrategy {
  /// `dims` are (batch..., rows, cols), and the fused map stores so many `results`.
  MatmulStrategy(const Extents& dims, int64_t results, int64_t depth, int64_t element_bytes,
                 const Gemm& gemm, bool is_left_transposed, int threads);

  /// A small result of a long sum is summed in so many parts, side by side.
  int64_t parts;
  int64_t depth_per_part;  ///< Even, so that no pair of bf16 is cut.
  /// A block takes the depth in passes, for each of which its packed columns of B stay in L2.
  int64_t depth_per_pass;
  bool takes_one_pass;
  bool has_large_right_factor;  ///< One that is not expected in the cache.
  Tiling blocks;
  /// In the thread pool's unit.
  int64_t work;
};

}  // namespace weft::detail::cpu
