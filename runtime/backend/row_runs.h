// Softmax, layer norm and their gradients are a few kernels over the same rows. A back end can run
// them all on some rows while those are in its cache.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// The longest such run at the start of `kernels`, with every stage shaped (rows, length).
std::vector<Kernel> row_run(std::span<const Kernel> kernels, const std::vector<Buffer>& buffers,
                            int64_t longest_row);

}  // namespace weft::detail
