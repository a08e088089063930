#pragma once

#include <weft/runtime/cuda/driver.h>

struct CUstream_st;

namespace weft::detail::cuda {

class Context;

/// Plans calls for one GPU. A build without cuDNN makes none of these.
class Cudnn {
 public:
  virtual ~Cudnn() = default;

  /// Null if cuDNN declines the call. The plan must not outlive this.
  virtual std::shared_ptr<DnnPlan> plan(const DnnCall& call) = 0;
};

/// `architecture` is 90 for sm_90.
std::unique_ptr<Cudnn> cudnn_on(const std::shared_ptr<Context>& context, CUstream_st* stream,
                                int architecture, bool tf32);

/// For a GPU that is only described, in cuDNN's JSON. Its plans cannot run. Those of attention stop
/// after cuDNN's check of support, since building them loads code, and so claim no workspace.
std::unique_ptr<Cudnn> cudnn_for(const std::string& description, int architecture);

}  // namespace weft::detail::cuda
