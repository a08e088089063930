#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail::cpu {

/// Where a factor of a product is just widened f16 or bf16, has it read that instead. It widens
/// each part as it comes to it, so that no f32 copy of a weight is ever made. The same goes for the
/// keys and values of attention with few queries.
void read_half_weights(KernelList& list);
inline constexpr Pass kReadHalfWeights{.name = "read_half_weights",
                                       .rewrite = read_half_weights,
                                       .needs = {Fact::one_store, Fact::updates_pending},
                                       .spoils = {Fact::pruned}};

}  // namespace weft::detail::cpu
