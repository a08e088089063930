// In the place of cudnn.cpp, for a build that has not found cuDNN.
#include <weft/runtime/cuda/cudnn.h>

namespace weft::detail::cuda {

std::unique_ptr<Cudnn> cudnn_on(const std::shared_ptr<Context>& /*context*/,
                                CUstream_st* /*stream*/, int /*architecture*/, bool /*tf32*/) {
  return nullptr;
}

std::unique_ptr<Cudnn> cudnn_for(const std::string& /*description*/, int /*architecture*/) {
  return nullptr;
}

}  // namespace weft::detail::cuda
