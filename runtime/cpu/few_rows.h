#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {

/// For a product with so few rows that packing its right factor would cost as much as multiplying.
/// This kernel streams that factor once, over all threads. Null if the product is not of that kind.
std::unique_ptr<CpuKernel> prepare_few_rows(const Matmul& core, Kernel& kernel,
                                            const Target& target);

}  // namespace weft::detail::cpu
