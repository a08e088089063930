// A product of few rows with a right factor whose columns are contiguous. Packing that factor would
// cost more than the arithmetic, so each thread streams its share of it once.
#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {

bool has_few_rows(const Kernel& product, bool is_in_loop);

std::unique_ptr<CpuKernel> prepare_few_rows(Kernel& product, const Target& target);

}  // namespace weft::detail::cpu
