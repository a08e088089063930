#include <weft/graph/view_algebra.h>
#include <weft/runtime/cpu/product/few_rows.h>
#include <weft/runtime/cpu/product/packed_factor.h>
#include <weft/runtime/cpu/product/packing_passes.h>
#include <weft/runtime/cpu/product/winograd_shape.h>
#include <weft/runtime/cpu/vector_loops.h>
#include <weft/runtime/ir/steadiness.h>

#include <map>

namespace weft::detail::cpu {
namespace {

// `choose(product, steadiness)` gives a packing for each product that has none.
template <class Choose>
void pack_right_factors(KernelList& list, const Choose& choose) {
  if (std::ranges::none_of(list.kernels, &Kernel::is<Matmul>)) return;
  const Steadiness steadiness(list);
  std::vector<Kernel> kernels;
  std::multimap<int, size_t> packs_of_buffer;
  const auto packed = [&](const Pack& core, const View& factor, const Node& source) {
    for (auto [found, end] = packs_of_buffer.equal_range(factor.buffer); found != end; ++found) {
      const Kernel& pack = kernels[found->second];
      if (std::get<Pack>(pack.core) == core && pack.operands[0] == factor) return pack.outputs[0];
    }
    View output = list.add_buffer({packed_elements(core, factor)}, factor.dtype);
    packs_of_buffer.emplace(factor.buffer, kernels.size());
    kernels.push_back({.core = core, .operands = {factor}, .outputs = {output}, .source = source});
    return output;
  };
  kernels.reserve(list.kernels.size());
  for (Kernel& kernel : list.kernels) {
    auto* product = std::get_if<Matmul>(&kernel.core);
    const bool is_open = product != nullptr && product->packing == Packing::none;
    if (const Packing packing = is_open ? choose(kernel, steadiness) : Packing::none;
        packing != Packing::none) {
      const View factor = kernel.operands[1];
      const int buffer = packed({product->depth_axes, packing}, factor, kernel.source).buffer;
      product->packing = packing;
      kernel.operands[1] = View::contiguous(buffer, factor.dtype, factor.dims);
      if (packing != Packing::panels) kernel.operands.push_back(factor);
    }
    kernels.push_back(std::move(kernel));
  }
  list.kernels = std::move(kernels);
}

bool has_lasting_weight(const Kernel& product, const Steadiness& steadiness) {
  return steadiness.varies[product.operands[0].buffer] &&
         steadiness.lasts[product.operands[1].buffer];
}

}  // namespace

void use_winograd(KernelList& list) {
  pack_right_factors(list, [](const Kernel& product, const Steadiness& steadiness) {
    const std::optional<WinogradShape> shape = WinogradShape::of(product);
    return shape ? shape->cheapest(has_lasting_weight(product, steadiness)) : Packing::none;
  });
}

void pack_weights(KernelList& list) {
  pack_right_factors(list, [](Kernel& product, const Steadiness& steadiness) {
    if (has_few_rows(product, false)) return Packing::none;
    // Only what is packed is turned here, so that other plans stay as they were recorded.
    Kernel oriented = product;
    orient_product(oriented);
    const View& weight = oriented.operands[1];
    const bool would_widen =
        is_half(weight.dtype) && !best_gemm(oriented.operands[0].dtype, weight.dtype).has_pairs;
    if (!has_lasting_weight(oriented, steadiness) || is_broadcast(weight) || would_widen)
      return Packing::none;
    product.operands = std::move(oriented.operands);
    product.after = std::move(oriented.after);
    return Packing::panels;
  });
}

}  // namespace weft::detail::cpu
