#include <weft/runtime/backend/narrow_factors.h>
#include <weft/runtime/cpu/product/half_weights.h>

#include "weft/runtime/cpu/attention/attention.h"

namespace weft::detail::cpu {

void read_half_weights(KernelList& list) {
  const NarrowFactors narrow(list);
  for (Kernel& kernel : list.kernels) {
    if (kernel.is<Matmul>())
      kernel.operands[1] = narrow.behind(kernel.operands[1]).value_or(kernel.operands[1]);
    if (!kernel.is<LibraryCall>() || !streams_keys(kernel)) continue;
    for (View* cache : {&kernel.operands[1], &kernel.operands[2]}) {
      const std::optional<View> half = narrow.behind(*cache);
      if (half && half->strides.back() == 1) *cache = *half;
    }
  }
}

}  // namespace weft::detail::cpu
