#pragma once

#include <cstdint>

namespace weft::detail::cpu {

/// The three transforms of Winograd's method for one size of tile, on so many channels, which fill
/// whole vectors. A transformed tile has (side + 2)^2 points, which lie `point_stride` apart.
struct WinogradLoops {
  /// `taps` has the address of each of the 3 x 3.
  void (*taps)(const float* const* taps, int64_t channels, float* points, int64_t point_stride);
  /// `pixels` has the address of each input of the tile, row by row.
  void (*inputs)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);
  /// Returns false if anything that it wrote may not be finite.
  bool (*outputs)(const float* points, int64_t point_stride, int64_t channels, float* pixels,
                  int64_t y_stride, int64_t x_stride);
};

}  // namespace weft::detail::cpu
