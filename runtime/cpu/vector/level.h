// This folder is compiled once for each level of processor, into the namespace WEFT_LEVEL.
// VectorLoops says what each of these does.
#pragma once

#include <weft/runtime/cpu/vector_loops.h>

namespace weft::detail::cpu::WEFT_LEVEL {

TileLoop function_loop_for(ScalarFn fn, DType dtype);
TileLoop cast_loop_for(DType to, DType from);
TileLoop product_sum_loop(ScalarFn product, DType dtype);
TileLoop copy_loop(int64_t element_bytes);
TileLoop iota_loop(int64_t element_bytes);
Gemm gemm_for(DType left, DType right);
Gemm gemm_of_pairs();
std::optional<Dots> dots_for(DType left, DType right);
WinogradLoops winograd_loops(int side);
AttentionLoops attention_loops();
CacheLoops cache_loops(DType dtype);
ReduceLoops reduce_loops(Reducer reducer, DType dtype);
void fill_uniform(DType dtype, uint64_t key, uint64_t counter, int64_t first, int64_t count,
                  std::byte* out);

}  // namespace weft::detail::cpu::WEFT_LEVEL
