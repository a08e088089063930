#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail::cpu {

/// Where the processor multiplies pairs of bf16, gives a product both of its factors in bf16 if
/// they hold nothing else. That includes the padded and reordered copies that a convolution makes.
void pair_factors(KernelList& list);
inline constexpr Pass kPairFactors{.name = "pair_factors",
                                   .rewrite = pair_factors,
                                   .needs = {Fact::one_store, Fact::updates_pending},
                                   .spoils = {Fact::pruned}};

}  // namespace weft::detail::cpu
