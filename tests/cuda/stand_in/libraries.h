// Plain loops in the place of cuBLAS and CUB.
#pragma once

#include <weft/runtime/cuda/driver.h>

#include "cuda/stand_in/guarded_memory.h"

namespace stand_in {

/// Throws, naming it, if `rule` does not hold.
void require(bool holds, const char* rule);

bool are_apart(std::span<std::byte> a, std::span<std::byte> b);

/// The rules of cublasGemmStridedBatchedEx, cublasLtMatmul and cublasSetWorkspace.
void check_gemm(const weft::detail::cuda::GemmCall& call, const GuardedMemory& memory);
void gemm(const weft::detail::cuda::GemmCall& call);

void sum(weft::DType dtype, const std::byte* in, int64_t count, std::byte* out);
void sort(const weft::detail::cuda::SortCall& call);
void running_sums(weft::DType dtype, const std::byte* in, int64_t lines, int64_t length,
                  std::byte* out);

}  // namespace stand_in
