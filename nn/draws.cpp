#include <weft/nn/draws.h>

#include <array>
#include <cmath>

namespace weft::detail {
namespace {

// Marsaglia and Tsang's ziggurat covers the bell with layers of equal area, the lowest of which
// stands for the tail too.
constexpr int kLayers = 256;
constexpr double kTailStart = 3.6541528853610088;
constexpr double kLayerArea = 4.92867323399e-3;

double bell(double x) { return std::exp(-x * x / 2); }

// The half width of each layer from the bottom up, and 0 at the top.
const std::array<double, kLayers + 1>& widths() {
  static const auto kWidths = [] {
    std::array<double, kLayers + 1> all{kLayerArea / bell(kTailStart), kTailStart};
    for (int i = 2; i < kLayers; ++i) {
      all[i] = std::sqrt(-2 * std::log(kLayerArea / all[i - 1] + bell(all[i - 1])));
    }
    return all;
  }();
  return kWidths;
}

}  // namespace

double Draws::uniform() {
  return static_cast<double>(static_cast<int64_t>(engine_() >> 11)) * 0x1p-53;
}

double Draws::normal() {
  const auto& width = widths();
  while (true) {
    const uint64_t bits = engine_();
    const uint64_t layer = bits % kLayers;
    const double x = static_cast<double>(static_cast<int64_t>(bits) >> 11) * 0x1p-52 * width[layer];
    if (std::abs(x) < width[layer + 1]) return x;
    if (layer == 0) return std::copysign(normal_tail(), x);
    if (std::lerp(bell(width[layer]), bell(width[layer + 1]), uniform()) < bell(x)) return x;
  }
}

double Draws::normal_tail() {
  while (true) {
    const double beyond = -std::log(1 - uniform()) / kTailStart;
    if (-2 * std::log(1 - uniform()) > beyond * beyond) return kTailStart + beyond;
  }
}

}  // namespace weft::detail
