#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail::cuda {

/// Where both operands of a product are just widened f16 or bf16, has it read those instead. Tensor
/// cores multiply them exactly and add in f32.
void multiply_halves_directly(KernelList& list);

}  // namespace weft::detail::cuda
