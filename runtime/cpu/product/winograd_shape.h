#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail::cpu {

/// A product that is a 3 x 3 convolution in f32, with stride 1 and its channels last. Its left
/// factor is (group, image, y, x, 3, 3, channel), and its right one (group, 3, 3, channel, column).
struct WinogradShape {
  static std::optional<WinogradShape> of(const Kernel& product);

  /// `none` unless a size of tile saves much. It goes by shapes alone.
  Packing cheapest(bool has_lasting_weight) const;

  int64_t images;
  int64_t height;  ///< Of the output.
  int64_t width;
  int64_t channels;
  int64_t cols;
};

/// The outputs along one side of a tile, which has two more inputs.
constexpr int tile_side(Packing packing) { return packing == Packing::winograd_2 ? 2 : 4; }

}  // namespace weft::detail::cpu
