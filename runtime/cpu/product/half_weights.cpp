#include <weft/runtime/backend/narrow_factors.h>
#include <weft/runtime/cpu/product/half_weights.h>

namespace weft::detail::cpu {

void read_half_weights(KernelList& list) {
  const NarrowFactors narrow(list);
  for (Kernel& kernel : list.kernels) {
    if (!kernel.is<Matmul>()) continue;
    View& right = kernel.operands[1];
    right = narrow.behind(right).value_or(right);
  }
}

}  // namespace weft::detail::cpu
