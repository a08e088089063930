#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/logic.h>
#include <weft/ops/random.h>
#include <weft/ops/sizes.h>

#include <cmath>
#include <numbers>

namespace weft {

using namespace detail;

namespace {

int significant_bits(DType dtype) {
  if (is_half(dtype)) return dtype == DType::f16 ? 11 : 8;
  return dtype == DType::f32 ? 24 : 53;
}

class Random final : public Op {
 public:
  enum class Law : uint8_t { uniform, normal };

  Random(Law law, IntegerList shape, DType dtype)
      : law_(law), shape_(std::move(shape)), dtype_(dtype) {}

  std::string name() const override {
    return law_ == Law::uniform ? "RandomUniform" : "RandomNormal";
  }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_dtype(dtype_, DTypes::floats);
    return {shape_.shape(context), dtype_};
  }

  View compute(ComputeContext& context) const override {
    const Extents& dims = context.output_dims();
    const int64_t count = element_count(dims);
    const int64_t each = law_ == Law::uniform ? 1 : 2;
    const View all = context.uniform(context.input(0), count * each, arithmetic_dtype(dtype_));
    const auto draw = [&](int64_t which) {
      return Expr(*all.slice(0, which, count, each).reshape(dims));
    };
    if (law_ == Law::normal) {
      const Expr angle = draw(1) * (2 * std::numbers::pi);
      return context.map(sqrt(-2 * log(1 - draw(0))) * Expr::apply(ScalarFn::cos, {angle}));
    }
    if (!is_half(dtype_)) return context.map(draw(0));
    // Rounding to a half type could reach 1, so the digits that it lacks are cut off.
    const double steps = std::ldexp(1.0, significant_bits(dtype_));
    return context.map(Expr::apply(ScalarFn::floor, {draw(0) * steps}) / steps);
  }

 private:
  Law law_;
  IntegerList shape_;
  DType dtype_;
};

Node draw(Random::Law law, const Sizes& shape, const RandomOptions& options) {
  std::vector<Input> inputs{next_draw(options.stream)};
  const IntegerList sizes(shape, inputs);
  return make_node(std::make_shared<Random>(law, sizes, options.dtype), inputs);
}

}  // namespace

Node random_uniform(const Sizes& shape, const RandomOptions& options, SourceLocation location) {
  return call("random_uniform", location,
              [&] { return draw(Random::Law::uniform, shape, options); });
}

Node random_normal(const Sizes& shape, const RandomOptions& options, SourceLocation location) {
  return call("random_normal", location, [&] { return draw(Random::Law::normal, shape, options); });
}

Node randint(int64_t low, int64_t high, const Sizes& shape, const RandintOptions& options,
             SourceLocation location) {
  return call("randint", location, [&] {
    const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    if (low >= high || count > uint64_t{1} << 32) {
      fail("[{}, {}) must hold from 1 to 2^32 values", low, high);
    }
    for (const Number end : {low, high - 1}) end.require_fits(options.dtype);
    if (is_float(options.dtype)) {
      const int64_t most = int64_t{1} << significant_bits(options.dtype);
      if (low < -most || high - 1 > most) {
        fail("{} does not hold every integer in [{}, {}), only those from {} to {}", options.dtype,
             low, high, -most, most);
      }
    }
    const Node unit = random_uniform(shape, {DType::f64, options.stream});
    return cast(cast(unit * count, DType::i64) + low, options.dtype);
  });
}

Node dropout(const Operand& x, double p, const DropoutOptions& options) {
  return call("dropout", x.location, [&] {
    if (!(p >= 0 && p <= 1)) fail("the probability {} is not in [0, 1]", p);
    require_dtype(x.dtype(), DTypes::floats);
    if (p == 0 || !options.training) return Node(x);
    // Always f32, so that the mask does not depend on the dtype.
    const Node kept = random_uniform(shape_of(x), {DType::f32, options.stream}) >= p;
    return in_arithmetic_dtype(
        x, [&](const Node& wide) { return where(kept, wide * (p < 1 ? 1 / (1 - p) : 0), 0); });
  });
}

}  // namespace weft
