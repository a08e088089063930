#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/nn/init.h>

#include <cmath>
#include <numbers>
#include <random>

namespace weft::init {
namespace {

// The standard fixes the engine's output but not that of its distributions, so those are here.
double unit_uniform(std::mt19937_64& engine) {
  return static_cast<double>(engine() >> 11) * 0x1p-53;
}

double unit_normal(std::mt19937_64& engine) {
  const double radius = std::sqrt(-2 * std::log(1 - unit_uniform(engine)));
  return radius * std::cos(2 * std::numbers::pi * unit_uniform(engine));
}

Initializer scaled(double (*draw)(std::mt19937_64&), double offset, double scale) {
  return [=](const Shape& shape, DType dtype, uint64_t seed) {
    detail::require_dtype(dtype, detail::DTypes::floats);
    std::mt19937_64 engine(seed);
    Tensor values = Tensor::empty(shape, dtype);
    detail::visit_dtype(dtype, [&]<class T>(T) {
      for (T& value : values.data<T>()) value = detail::convert<T>(offset + scale * draw(engine));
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
  return scaled(unit_uniform, low, high - low);
}

Initializer normal(double mean, double stddev) {
  if (!(stddev >= 0)) detail::fail("init::normal: the standard deviation cannot be {}", stddev);
  return scaled(unit_normal, mean, stddev);
}

Initializer xavier_uniform(double gain) { return by_fan(true, gain, 0.5); }
Initializer xavier_normal(double gain) { return by_fan(false, gain, 0.5); }
Initializer kaiming_uniform() { return by_fan(true, std::numbers::sqrt2, 0); }
Initializer kaiming_normal() { return by_fan(false, std::numbers::sqrt2, 0); }

}  // namespace weft::init
