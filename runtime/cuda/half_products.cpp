#include <weft/runtime/backend/narrow_factors.h>
#include <weft/runtime/cuda/half_products.h>

namespace weft::detail::cuda {

void multiply_halves_directly(KernelList& list) {
  const NarrowFactors narrow(list);
  for (Kernel& kernel : list.kernels) {
    if (!kernel.is<Matmul>()) continue;
    const std::optional<View> a = narrow.behind(kernel.operands[0]);
    const std::optional<View> b = narrow.behind(kernel.operands[1]);
    if (a && b && a->dtype == b->dtype) kernel.operands = {*a, *b};
  }
}

}  // namespace weft::detail::cuda
