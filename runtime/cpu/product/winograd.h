// A 3 x 3 convolution by Winograd's method: tiles of the input and the taps are transformed, so
// that a tile of 4 x 4 outputs takes 36 products over the channels and not 144.
#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {

/// How many elements the transform of a convolution's right factor has.
int64_t transformed_taps(Packing packing, const View& factor);

std::unique_ptr<CpuKernel> prepare_winograd_taps(Packing packing, const Kernel& pack);
std::unique_ptr<CpuKernel> prepare_winograd(Packing packing, Kernel& product, const Target& target);

}  // namespace weft::detail::cpu
