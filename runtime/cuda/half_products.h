#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail::cuda {

/// Where both operands of a product are just widened f16 or bf16, has it read those instead. Tensor
/// cores multiply them exactly and add in f32.
void multiply_halves_directly(KernelList& list);
inline constexpr Pass kMultiplyHalvesDirectly{.name = "multiply_halves_directly",
                                              .rewrite = multiply_halves_directly,
                                              .needs = {Fact::one_store, Fact::updates_pending},
                                              .spoils = {Fact::pruned}};

}  // namespace weft::detail::cuda
