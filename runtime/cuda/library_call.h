// Weft's library calls as calls of cuDNN.
#pragma once

#include <weft/runtime/cuda/driver.h>
#include <weft/runtime/ir/kernel.h>

namespace weft::detail::cuda {

/// Whether cuDNN cannot read that operand of the kernel where it lies, but only a row-major copy.
bool needs_a_copy(const Kernel& kernel, size_t operand);

/// What the offer would come to, with such copies; or nothing if cuDNN has no such call.
std::optional<DnnCall> dnn_call_for(const Offer& offer);

}  // namespace weft::detail::cuda
