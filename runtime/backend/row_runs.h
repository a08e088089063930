// Softmax, layer norm and their gradients are a few kernels over the same rows. A back end can run
// them all on some rows while those are in its cache.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// The kernel with every stage shaped (rows, length), if it keeps so many rows apart.
std::optional<Kernel> by_rows(Kernel kernel, int64_t rows);

/// The longest such run at the start of `kernels`, in that form. It begins with a reduction, or
/// with a map before one.
std::vector<Kernel> row_run(std::span<const Kernel> kernels, const std::vector<Buffer>& buffers,
                            int64_t longest_row);

/// Whether both fold the same axes of the same shape.
bool are_sibling_reductions(const Kernel& a, const Kernel& b);

}  // namespace weft::detail
