#pragma once

#include <weft/runtime/cuda/context.h>
#include <weft/runtime/cuda/driver.h>

#include <cuda_runtime_api.h>

namespace weft::detail::cuda {

/// All ranks call it together, each with its device current. `stream` is the one that computes.
std::unique_ptr<Network> connect_nccl(Team& team, std::shared_ptr<const Context> context,
                                      int ordinal, cudaStream_t stream);

}  // namespace weft::detail::cuda
