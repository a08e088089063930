// Plain loops in the place of cuDNN.
#pragma once

#include <weft/runtime/cuda/driver.h>

#include "cuda/stand_in/guarded_memory.h"

namespace stand_in {

/// By the limits in cuDNN's manual.
bool is_supported(const weft::detail::cuda::DnnCall& call);

void check_dnn(const weft::detail::cuda::DnnCall& call, std::span<std::byte* const> addresses,
               std::span<std::byte> workspace, const GuardedMemory& memory);
void run_dnn(const weft::detail::cuda::DnnCall& call, std::span<std::byte* const> addresses);

}  // namespace stand_in
