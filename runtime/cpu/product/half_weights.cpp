#include <weft/graph/product_dims.h>
#include <weft/runtime/backend/narrow_factors.h>
#include <weft/runtime/cpu/attention/attention.h>
#include <weft/runtime/cpu/product/dots.h>
#include <weft/runtime/cpu/product/half_weights.h>

namespace weft::detail::cpu {
namespace {

// Few rows are widened once for all threads, and so are the overlapping windows of a convolution.
bool suits_a_narrow_left(const Kernel& product, const View& left) {
  const int depth_axes = std::get<Matmul>(product.core).depth_axes;
  const int64_t rows = product_dims(left, product.operands[1], depth_axes).end()[-2];
  return depth_axes == 1 && rows > kMostStreamingRows;
}

}  // namespace

void read_half_weights(KernelList& list) {
  const NarrowFactors narrow(list);
  for (Kernel& kernel : list.kernels) {
    if (kernel.is<Matmul>()) {
      View& left = kernel.operands[0];
      View& right = kernel.operands[1];
      right = narrow.behind(right).value_or(right);
      const std::optional<View> half = narrow.behind(left);
      if (half && suits_a_narrow_left(kernel, *half)) left = *half;
    }
    if (!kernel.is<LibraryCall>() || !streams_keys(kernel)) continue;
    for (View* cache : {&kernel.operands[1], &kernel.operands[2]}) {
      const std::optional<View> half = narrow.behind(*cache);
      if (half && half->strides.back() == 1) *cache = *half;
    }
  }
}

}  // namespace weft::detail::cpu
