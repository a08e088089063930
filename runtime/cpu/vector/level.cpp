#include <weft/runtime/cpu/vector/level.h>

namespace weft::detail::cpu::WEFT_LEVEL {

// Data that no code initialises, so reading it is safe on any processor.
extern constinit const VectorLoops kLoops{.needs = WEFT_FEATURES_OF_THIS_FILE,
                                          .function = function_loop_for,
                                          .cast = cast_loop_for,
                                          .product_sum = product_sum_loop,
                                          .copy = copy_loop,
                                          .iota = iota_loop,
                                          .gemm = gemm_for,
                                          .gemm_of_pairs = gemm_of_pairs,
                                          .dots = dots_for,
                                          .winograd = winograd_loops,
                                          .attention = attention_loops,
                                          .cache = cache_loops,
                                          .reduce = reduce_loops,
                                          .fill_uniform = fill_uniform};

}  // namespace weft::detail::cpu::WEFT_LEVEL
