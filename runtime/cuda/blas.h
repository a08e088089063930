#pragma once

#include <weft/runtime/cuda/context.h>

namespace weft::detail::cuda {

/// The Driver's products on a real GPU.
class Blas {
 public:
  virtual ~Blas() = default;

  virtual bool takes_epilogue(const GemmCall& call) = 0;
  virtual void gemm(const GemmCall& call) = 0;
};

/// The context must be current.
std::unique_ptr<Blas> make_blas(const std::shared_ptr<Context>& context, cudaStream_t stream,
                                int64_t workspace_bytes, bool tf32);

}  // namespace weft::detail::cuda
