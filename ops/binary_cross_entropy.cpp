#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/elementwise_loss.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/math.h>

namespace weft {

using namespace detail;

namespace {

// PyTorch's bounds, on each logarithm and on the gradient's divisor.
constexpr double kLeastLog = -100;
constexpr double kLeastVariance = 1e-12;

/// Its input, which fails the step outside [0, 1]. NaN passes, and shows in the loss.
class Probability final : public Op {
 public:
  explicit Probability(const char* what) : what_(what) {}

  std::string name() const override { return "Probability"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const Expr p = x;
    const View positions = context.checked(
        *context.iota(x.size(), DType::i64).reshape(x.dims), (p >= 0 && p <= 1) || p != p,
        fmt::format("element {{}} of the {} is outside [0, 1]", what_));
    // A check whose result nobody reads would be dropped.
    return context.map(where(Expr(positions) >= 0, p, 0));
  }

  Nodes gradient(const GradientContext& context) const override { return {context.grad()}; }

 private:
  const char* what_;
};

Node probability(const Node& x, const char* what) {
  return make_node(std::make_shared<Probability>(what), {x});
}

Node loss_of_probabilities(const Node& probabilities, const Node& target) {
  const auto value = [](const Exprs& a) {
    const Expr log_of_rest = Expr::apply(ScalarFn::log1p, {-a[0]});
    return (a[1] - 1) * maximum(log_of_rest, kLeastLog) - a[1] * maximum(log(a[0]), kLeastLog);
  };
  const auto gradient = [](const GradientContext& c) {
    const Node& p = c.input(0);
    return Nodes{chain(c.grad(), (p - c.input(1)) / maximum(p * (1 - p), kLeastVariance)),
                 chain(c.grad(), maximum(log1p(-p), kLeastLog) - maximum(log(p), kLeastLog))};
  };
  return elementwise({"binary_cross_entropy", DTypes::floats, value, gradient},
                     {probability(probabilities, "probabilities"), probability(target, "target")});
}

// The weight may not add axes to the losses. Where it is 0 they may be anything.
Node weighted(const Node& losses, const Node& weight) {
  if (!weight.has_value()) return losses;
  return chain(broadcast_like(cast(weight, arithmetic_dtype(weight.dtype())), losses), losses);
}

}  // namespace

Node binary_cross_entropy(const Operand& probabilities, const Node& target,
                          const BinaryCrossEntropyOptions& options) {
  const auto each = [&](const Node& p, const Node& y) {
    return weighted(loss_of_probabilities(p, y), options.weight);
  };
  return elementwise_loss("binary_cross_entropy", probabilities, target, options.reduction, each);
}

Node binary_cross_entropy_with_logits(const Operand& logits, const Node& target,
                                      const BinaryCrossEntropyWithLogitsOptions& options) {
  // Neither term cancels against the other, and `chain` lets an infinite logit be right.
  const auto each = [&](const Node& x, const Node& y) {
    const Node positive = weighted(chain(y, softplus(-x)), options.pos_weight);
    return weighted(positive + chain(1 - y, softplus(x)), options.weight);
  };
  return elementwise_loss("binary_cross_entropy_with_logits", logits, target, options.reduction,
                          each);
}

}  // namespace weft
