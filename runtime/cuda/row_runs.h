// Softmax, layer norm and their gradients are a few kernels over the same rows. In one launch, a
// row's threads run them all while the row is in cache.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail::cuda {

/// The longest such run at the start of `kernels`, with every stage shaped (rows, length).
std::vector<Kernel> row_run(std::span<const Kernel> kernels, const std::vector<Buffer>& buffers);

}  // namespace weft::detail::cuda
