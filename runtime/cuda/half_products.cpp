#include <weft/graph/view_algebra.h>
#include <weft/runtime/cuda/half_products.h>

namespace weft::detail::cuda {

void multiply_halves_directly(KernelList& list) {
  const std::vector<std::vector<int>> writers = list.writers();
  const auto narrow = [&](const View& wide) -> std::optional<View> {
    if (wide.dtype != DType::f32 || writers[wide.buffer].empty() ||
        list.buffers[wide.buffer].assembled) {
      return std::nullopt;
    }
    const Kernel& writer = list.kernels[writers[wide.buffer][0]];
    const Stage& stage = writer.after;
    const bool widens = writer.is<Map>() && stage.code.size() == 2 && stage.loads.size() == 1 &&
                        is_half(stage.loads[0].dtype);
    return widens ? compose(stage.loads[0], wide) : std::nullopt;
  };
  for (Kernel& kernel : list.kernels) {
    if (!kernel.is<Matmul>()) continue;
    const std::optional<View> a = narrow(kernel.operands[0]);
    const std::optional<View> b = narrow(kernel.operands[1]);
    if (a && b && a->dtype == b->dtype) kernel.operands = {*a, *b};
  }
}

}  // namespace weft::detail::cuda
