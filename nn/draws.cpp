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
using Widths = std::array<double, kLayers + 1>;

Widths layer_widths() {
  Widths all{kLayerArea / bell(kTailStart), kTailStart};
  for (int i = 2; i < kLayers; ++i) {
    all[i] = std::sqrt(-2 * std::log(kLayerArea / all[i - 1] + bell(all[i - 1])));
  }
  return all;
}

// Steele, Lea and Flood's SplitMix64. With std::mt19937_64, drawing a model's weights takes longer
// than planning its step.
uint64_t next_bits(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

double uniform(uint64_t& state) {
  return static_cast<double>(static_cast<int64_t>(next_bits(state) >> 11)) * 0x1p-53;
}

double normal_tail(uint64_t& state) {
  while (true) {
    const double beyond = -std::log(1 - uniform(state)) / kTailStart;
    if (-2 * std::log(1 - uniform(state)) > beyond * beyond) return kTailStart + beyond;
  }
}

double normal(uint64_t& state, const Widths& width) {
  while (true) {
    const uint64_t bits = next_bits(state);
    const uint64_t layer = bits % kLayers;
    const double x = static_cast<double>(static_cast<int64_t>(bits) >> 11) * 0x1p-52 * width[layer];
    if (std::abs(x) < width[layer + 1]) return x;
    if (layer == 0) return std::copysign(normal_tail(state), x);
    if (std::lerp(bell(width[layer]), bell(width[layer + 1]), uniform(state)) < bell(x)) return x;
  }
}

}  // namespace

void draw_uniform(uint64_t& state, std::span<double> values) {
  for (double& value : values) value = uniform(state);
}

void draw_normal(uint64_t& state, std::span<double> values) {
  static const Widths kWidths = layer_widths();
  uint64_t in_register = state;
  for (double& value : values) value = normal(in_register, kWidths);
  state = in_register;
}

}  // namespace weft::detail
