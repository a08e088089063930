#pragma once

#include <weft/graph/processor.h>
#include <weft/runtime/cpu/attention/attention_loops.h>
#include <weft/runtime/cpu/product/dots.h>
#include <weft/runtime/cpu/product/winograd_loops.h>
#include <weft/runtime/cpu/reduce_loops.h>

namespace weft::detail::cpu {

/// The innermost loops, as they were compiled for one level of processor.
struct VectorLoops {
  Features needs;

  /// By the dtype of the last operand. Its tiles have column stride 1, except that one operand of a
  /// binary function and both values of `select` may have 0: one value for each row.
  TileLoop (*function)(ScalarFn fn, DType dtype);
  TileLoop (*cast)(DType to, DType from);
  /// One loop for `product(a, b) + c`, rounded twice as the two would be; null unless `product` is
  /// a kind of multiplication of floats. Only `b` and `c` may have column stride 0.
  TileLoop (*product_sum)(ScalarFn product, DType dtype);
  /// Copies `a` to `out`, bit for bit, between any strides: it also fills and transposes.
  TileLoop (*copy)(int64_t element_bytes);
  /// Writes the indices that `a` stands for; its `data` points at the first, as an int64_t.
  TileLoop (*iota)(int64_t element_bytes);

  /// By the dtypes of the factors: floats or i64. Packing widens a half type to f32.
  Gemm (*gemm)(DType left, DType right);
  /// For two factors of bf16, which packing leaves as they are. Its sums are f32. With AVX-512 it
  /// needs the bf16 dot product.
  Gemm (*gemm_of_pairs)();
  /// By the dtypes of the factors. The sums of bf16 are f32, and rows of bf16 stay in pairs.
  std::optional<Dots> (*dots)(DType left, DType right);
  WinogradLoops (*winograd)(int side);
  AttentionLoops (*attention)();
  CacheLoops (*cache)(DType dtype);
  ReduceLoops (*reduce)(Reducer reducer, DType dtype);

  /// Writes elements `[first, first + count)` of a draw to `out`; `first` is a multiple of 4.
  ///
  /// Block b of a draw is Philox4x32-10 of the 128 bits (b, counter) under `key`, low words first.
  /// An f32 takes the top 24 bits of one word, and an f64 the top 53 of two.
  void (*fill_uniform)(DType dtype, uint64_t key, uint64_t counter, int64_t first, int64_t count,
                       std::byte* out);
};

/// The best for this processor. Throws if the build has none that it can run.
const VectorLoops& vector_loops();

/// The loops that a product of these factors should take.
Gemm best_gemm(DType left, DType right);

/// Whether products of bf16 should take `gemm_of_pairs`. WEFT_BF16_PAIRS, 0 or 1, overrides that.
bool prefers_bf16_pairs();

}  // namespace weft::detail::cpu
