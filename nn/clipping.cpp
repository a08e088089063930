#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/nn/clipping.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/squares.h>
#include <weft/ops/logic.h>
#include <weft/ops/reductions.h>

#include <algorithm>

namespace weft {

using namespace detail;

namespace {

/// The norm in some unit, from that value and the tensors. Its derivatives bypass the norms of the
/// single tensors, which have a kink where one is all zeros.
class GlobalNorm final : public Op {
 public:
  explicit GlobalNorm(double unit) : unit_(unit) {}

  std::string name() const override { return "GlobalNorm"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }
  View compute(ComputeContext& context) const override { return context.input(0); }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node is_zero = context.output() == 0;
    const Node weight = where(is_zero, 0, context.grad() / unit_);
    const Node length = where(is_zero, 1, context.output());
    std::vector<Node> gradients(context.output().inputs().size());
    for (size_t input = 1; input < gradients.size(); ++input) {
      const Node& x = context.input(input);
      gradients[input] = cast(chain(weight, cast(x, DType::f64) / unit_ / length), x.dtype());
    }
    return gradients;
  }

 private:
  double unit_;
};

// The global norm over `unit`, as f64.
Node norm_in_units(const std::vector<Node>& gradients, double unit) {
  const Node divisor = full({}, unit * unit, DType::f64);
  std::vector<Node> norms{zeros_like(divisor)};
  for (size_t index = 0; index < gradients.size(); ++index) {
    const DType dtype = gradients[index].dtype();
    if (!is_float(dtype)) fail("gradients[{}] is {}, not a float", index, dtype);
    const Node wide = cast(gradients[index], arithmetic_dtype(dtype));
    norms.push_back(divided_squares(wide, Axes::all(), divisor, {.takes_root = true}));
  }
  std::vector<Input> inputs{reduce_norm(stack(norms))};
  for (const Node& gradient : gradients) inputs.emplace_back(gradient, Use::gradient_only);
  return make_node(std::make_shared<GlobalNorm>(unit), inputs);
}

}  // namespace

Node global_norm(const std::vector<Node>& gradients, SourceLocation location) {
  return call("global_norm", location, [&] {
    const bool any_f64 = std::ranges::count(gradients, DType::f64, &Node::dtype) > 0;
    return cast(norm_in_units(gradients, 1), any_f64 ? DType::f64 : DType::f32);
  });
}

std::vector<Node> clip_by_global_norm(const std::vector<Node>& gradients, double max_norm,
                                      SourceLocation location) {
  // In this unit the norm of any finite gradients fits.
  constexpr double kUnit = 0x1p32;
  constexpr double kLeastFactor = 0x1p-64;
  return call("clip_by_global_norm", location, [&] {
    if (!(max_norm > 0)) fail("max_norm must be positive, not {}", max_norm);
    const Node norm = norm_in_units(gradients, kUnit) + 1e-6 / kUnit;
    // The scale could underflow as one number, so it comes as two. The second is nearly always 1.
    const Node first = clip(max_norm / kUnit / norm, kLeastFactor, 1);
    const Node second = where(first > kLeastFactor, 1, max_norm / (kUnit * kLeastFactor) / norm);
    const auto scaled = [&](const Node& wide) {
      return wide * cast(first, wide.dtype()) * cast(second, wide.dtype());
    };
    std::vector<Node> clipped;
    clipped.reserve(gradients.size());
    for (const Node& gradient : gradients) clipped.push_back(in_arithmetic_dtype(gradient, scaled));
    return clipped;
  });
}

}  // namespace weft
