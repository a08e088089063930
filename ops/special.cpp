#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/op_context.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/special_values.h>
#include <weft/ops/math.h>
#include <weft/ops/special.h>

#include <algorithm>
#include <numbers>

namespace weft {

using namespace detail;

namespace {

/// An elementwise function of f64 that C's library lacks, as a routine on the host.
template <double (*Function)(int64_t order, double x)>
class SpecialFunction : public Op {
 public:
  explicit SpecialFunction(int64_t order = 0) : order_(order) {}

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), DType::f64};
  }

  View compute(ComputeContext& context) const override {
    constexpr double kWorkPerElement = 1000;
    const View& x = context.input(0);
    const HostRoutine routine{
        apply, {order_, x.size()}, 0, kWorkPerElement * x.size(), ceil_div(x.size(), kPiece)};
    return OpContext::of(context).routine(routine, {x}, {{x.dims, DType::f64}})[0];
  }

 protected:
  int64_t order() const { return order_; }

 private:
  static constexpr int64_t kPiece = 256;

  static void apply(const RoutineTask& task) {
    const int64_t end = std::min(task.settings[1], (task.piece + 1) * kPiece);
    for (int64_t index = task.piece * kPiece; index < end; ++index)
      task.output(0)[index] = Function(task.settings[0], task.operand(0)[index]);
  }

  int64_t order_;
};

class Polygamma final : public SpecialFunction<polygamma_at> {
 public:
  using SpecialFunction::SpecialFunction;

  std::string name() const override { return order() == 0 ? "Digamma" : "Polygamma"; }
  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node slope = make_node(std::make_shared<Polygamma>(order() + 1), {context.input(0)});
    return {chain(context.grad(), slope)};
  }
};

double erfinv_of_any_order(int64_t /*order*/, double y) { return erfinv_at(y); }

class Erfinv final : public SpecialFunction<erfinv_of_any_order> {
 public:
  std::string name() const override { return "Erfinv"; }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {chain(context.grad(), 0.5 / std::numbers::inv_sqrtpi * exp(square(context.output())))};
  }
};

Node through_f64(std::shared_ptr<const Op> op, const Node& x) {
  require_dtype(x.dtype(), DTypes::floats);
  return cast(make_node(std::move(op), {cast(x, DType::f64)}), x.dtype());
}

}  // namespace

Node erfc(const Operand& x) {
  return unary("erfc", x, primitive<ScalarFn::erfc>, [](const Node& a, const Node&) {
    return -2 * std::numbers::inv_sqrtpi * exp(-square(saturated(a)));
  });
}

Node erfinv(const Operand& x) {
  return call("erfinv", x.location, [&] { return through_f64(std::make_shared<Erfinv>(), x); });
}

Node lgamma(const Operand& x) {
  return unary("lgamma", x, primitive<ScalarFn::lgamma>,
               [](const Node& a, const Node&) { return digamma(a); });
}

Node digamma(const Operand& x) {
  return call("digamma", x.location, [&] { return polygamma(0, x); });
}

Node polygamma(int64_t n, const Operand& x) {
  constexpr int64_t kHighestOrder = 100;
  return call("polygamma", x.location, [&] {
    if (n < 0 || n > kHighestOrder) fail("the order {} is not in [0, {}]", n, kHighestOrder);
    return through_f64(std::make_shared<Polygamma>(n), x);
  });
}

}  // namespace weft
