#include <weft/graph/memory.h>
#include <weft/runtime/cpu/product/winograd_shape.h>

namespace weft::detail::cpu {

std::optional<WinogradShape> WinogradShape::of(const Kernel& product) {
  constexpr int64_t kWidestVector = 16;
  constexpr int64_t kLeastChannels = 32;
  const View& a = product.operands[0];
  const View& b = product.operands[1];
  if (std::get<Matmul>(product.core).depth_axes != 3 || a.rank() != 7 || b.rank() != 5 ||
      b.dtype != DType::f32) {
    return std::nullopt;
  }
  const bool slides = a.dims[4] == 3 && a.dims[5] == 3 && a.strides[2] == a.strides[4] &&
                      a.strides[3] == a.strides[5];
  const auto fills_vectors = [](const View& factor) {
    return factor.strides.back() == 1 && factor.dims.back() >= kLeastChannels &&
           factor.dims.back() % kWidestVector == 0;
  };
  if (a.dims[0] != 1 || !slides || !fills_vectors(a) || !fills_vectors(b)) return std::nullopt;
  return WinogradShape{a.dims[1], a.dims[2], a.dims[3], a.dims[6], b.dims[4]};
}

// Costs are multiply-adds, for each pair of a channel and a column.
Packing WinogradShape::cheapest(bool has_lasting_weight) const {
  constexpr double kCostOfTransformedValue = 16;
  // A tap that lasts comes from memory while the products run. Any other is first made and written.
  constexpr double kCostOfReadingATap = 13;
  constexpr double kCostOfMakingATap = 40;
  const double cost_of_tile = 1 + kCostOfTransformedValue / static_cast<double>(channels) +
                              kCostOfTransformedValue / static_cast<double>(cols);
  Packing best = Packing::none;
  double least = 0.8 * 9 * static_cast<double>(images * height * width);
  for (const Packing packing : {Packing::winograd_2, Packing::winograd_4}) {
    const int side = tile_side(packing);
    const auto tiles = static_cast<double>(images * ceil_div(height, side) * ceil_div(width, side));
    const double products = tiles * cost_of_tile;
    const double of_point =
        has_lasting_weight ? std::max(products, kCostOfReadingATap) : products + kCostOfMakingATap;
    const double cost = (side + 2) * (side + 2) * of_point;
    if (cost < least) best = packing;
    least = std::min(least, cost);
  }
  return best;
}

}  // namespace weft::detail::cpu
