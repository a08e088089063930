#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/term.h>
#include <weft/nn/draws.h>
#include <weft/nn/init.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace weft::init {
namespace {

// The float next to `x`, above or below it.
template <class T>
T neighbour(T x, bool above) {
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  if (detail::convert<double>(x) == 0) x = detail::convert<T>(above ? 0.0 : -0.0);
  const bool away_from_zero = above != std::signbit(detail::convert<double>(x));
  const auto bits = std::bit_cast<Bits>(x);
  return std::bit_cast<T>(static_cast<Bits>(away_from_zero ? bits + 1 : bits - 1));
}

// The least and the greatest value of the float `dtype` in [low, high).
std::pair<double, double> ends_within(double low, double high, DType dtype) {
  const auto [least, greatest] = detail::visit_dtype(dtype, [&]<class T>(T) {
    const auto wide = [](T x) { return detail::convert<double>(x); };
    T first = detail::convert<T>(low);
    T last = detail::convert<T>(high);
    if (!std::isfinite(wide(first)) || !std::isfinite(wide(last))) {
      detail::fail("init::uniform: [{}, {}) is beyond the range of {}", low, high, dtype);
    }
    if constexpr (!std::integral<T>) {
      if (low < high && wide(first) < low) first = neighbour(first, true);
      if (low < high && wide(last) >= high) last = neighbour(last, false);
    }
    return std::pair(wide(first), wide(last));
  });
  if (least > greatest)
    detail::fail("init::uniform: {} has no value in [{}, {})", dtype, low, high);
  return {least, greatest};
}

template <class Transform>
Tensor drawn_values(void (*draw)(uint64_t&, std::span<double>), const Shape& shape, DType dtype,
                    uint64_t seed, const Transform& transform) {
  Tensor values = Tensor::empty(shape, dtype);
  detail::visit_dtype(dtype, [&]<class T>(T) {
    std::array<double, 256> block{};
    for (std::span<T> rest = values.data<T>(); !rest.empty();) {
      const std::span drawn = std::span(block).first(std::min(block.size(), rest.size()));
      draw(seed, drawn);
      std::ranges::transform(drawn, rest.begin(),
                             [=](double x) { return detail::convert<T>(transform(x)); });
      rest = rest.subspan(drawn.size());
    }
  });
  return values;
}

// Mean 0 and variance `gain^2 / fan`, where the fan is `out_share` of the way from in to out.
Initializer by_fan(bool is_uniform, double gain, double out_share) {
  return detail::PureInitializer{[=](const Shape& shape, DType dtype, uint64_t seed) {
    if (shape.rank() < 2) detail::fail("this initializer needs at least two axes, not {}", shape);
    const auto count = static_cast<double>(shape.element_count().value());
    if (count == 0) return Tensor::zeros(shape, dtype);
    const double fan_in = count / static_cast<double>(shape[0].value());
    const double fan_out = count / static_cast<double>(shape[1].value());
    const double stddev = gain / std::sqrt(std::lerp(fan_in, fan_out, out_share));
    const double bound = std::numbers::sqrt3 * stddev;
    return (is_uniform ? uniform(-bound, bound) : normal(0, stddev))(shape, dtype, seed);
  }};
}

}  // namespace

Initializer constant(double value) {
  return detail::PureInitializer{[value](const Shape& shape, DType dtype, uint64_t /*seed*/) {
    return Tensor::full(shape, value, dtype);
  }};
}

Initializer zeros() { return constant(0); }
Initializer ones() { return constant(1); }

Initializer uniform(double low, double high) {
  if (!(low <= high)) detail::fail("init::uniform: [{}, {}) is not a range", low, high);
  return detail::PureInitializer{[=](const Shape& shape, DType dtype, uint64_t seed) {
    detail::require_dtype(dtype, detail::DTypes::floats);
    const std::pair ends = ends_within(low, high, dtype);
    // The width of the range may be too large for a double, but not its half.
    const double unit = std::isfinite(high - low) ? 1 : 2;
    const double start = low / unit;
    const double width = high / unit - start;
    return drawn_values(detail::draw_uniform, shape, dtype, seed, [=](double x) {
      return std::clamp((start + width * x) * unit, ends.first, ends.second);
    });
  }};
}

Initializer normal(double mean, double stddev) {
  if (!(stddev >= 0)) detail::fail("init::normal: the standard deviation cannot be {}", stddev);
  return detail::PureInitializer{[=](const Shape& shape, DType dtype, uint64_t seed) {
    detail::require_dtype(dtype, detail::DTypes::floats);
    return drawn_values(detail::draw_normal, shape, dtype, seed,
                        [=](double x) { return mean + stddev * x; });
  }};
}

Initializer xavier_uniform(double gain) { return by_fan(true, gain, 0.5); }
Initializer xavier_normal(double gain) { return by_fan(false, gain, 0.5); }
Initializer kaiming_uniform() { return by_fan(true, std::numbers::sqrt2, 0); }
Initializer kaiming_normal() { return by_fan(false, std::numbers::sqrt2, 0); }

}  // namespace weft::init
