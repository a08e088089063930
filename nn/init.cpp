#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/nn/draws.h>
#include <weft/nn/init.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace weft::init {
namespace {

Initializer scaled(void (*draw)(uint64_t&, std::span<double>), double offset, double scale) {
  return [=](const Shape& shape, DType dtype, uint64_t seed) {
    detail::require_dtype(dtype, detail::DTypes::floats);
    Tensor values = Tensor::empty(shape, dtype);
    detail::visit_dtype(dtype, [&]<class T>(T) {
      std::array<double, 256> block{};
      for (std::span<T> rest = values.data<T>(); !rest.empty();) {
        const std::span drawn = std::span(block).first(std::min(block.size(), rest.size()));
        draw(seed, drawn);
        std::ranges::transform(drawn, rest.begin(),
                               [=](double x) { return detail::convert<T>(offset + scale * x); });
        rest = rest.subspan(drawn.size());
      }
    });
    return values;
  };
}

// Mean 0 and variance `gain^2 / fan`, where the fan is `out_share` of the way from in to out.
Initializer by_fan(bool is_uniform, double gain, double out_share) {
  return [=](const Shape& shape, DType dtype, uint64_t seed) {
    if (shape.rank() < 2) detail::fail("this initializer needs at least two axes, not {}", shape);
    const auto count = static_cast<double>(shape.element_count().value());
    if (count == 0) return Tensor::zeros(shape, dtype);
    const double fan_in = count / static_cast<double>(shape[0].value());
    const double fan_out = count / static_cast<double>(shape[1].value());
    const double stddev = gain / std::sqrt(std::lerp(fan_in, fan_out, out_share));
    const double bound = std::numbers::sqrt3 * stddev;
    return (is_uniform ? uniform(-bound, bound) : normal(0, stddev))(shape, dtype, seed);
  };
}

}  // namespace

Initializer constant(double value) {
  return [value](const Shape& shape, DType dtype, uint64_t /*seed*/) {
    return Tensor::full(shape, value, dtype);
  };
}

Initializer zeros() { return constant(0); }
Initializer ones() { return constant(1); }

Initializer uniform(double low, double high) {
  if (!(low <= high)) detail::fail("init::uniform: [{}, {}) is not a range", low, high);
  return scaled(detail::draw_uniform, low, high - low);
}

Initializer normal(double mean, double stddev) {
  if (!(stddev >= 0)) detail::fail("init::normal: the standard deviation cannot be {}", stddev);
  return scaled(detail::draw_normal, mean, stddev);
}

Initializer xavier_uniform(double gain) { return by_fan(true, gain, 0.5); }
Initializer xavier_normal(double gain) { return by_fan(false, gain, 0.5); }
Initializer kaiming_uniform() { return by_fan(true, std::numbers::sqrt2, 0); }
Initializer kaiming_normal() { return by_fan(false, std::numbers::sqrt2, 0); }

}  // namespace weft::init
