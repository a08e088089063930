// Attention in one pass over the keys, with a softmax that is corrected as its maximum rises.
#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {

bool takes_attention(const Offer& offer);

/// Whether this call has so few queries that each reads the keys and values by itself.
bool streams_keys(const Kernel& call);

std::unique_ptr<CpuKernel> prepare_streaming(const library::Attention& call, const Kernel& kernel);
std::unique_ptr<CpuKernel> prepare_forward(const library::Attention& call, const Kernel& kernel);
std::unique_ptr<CpuKernel> prepare_backward(const library::Attention& call, const Kernel& kernel,
                                            int threads);

}  // namespace weft::detail::cpu
