#include <weft/graph/op_context.h>
#include <weft/runtime/lower/finite_guards.h>

#include <cmath>

namespace weft::detail {
namespace {

View worst_in(ComputeContext& context, const View& x) {
  if (!is_float(x.dtype) || x.size() == 0) return context.map({}, Expr(kFinite, DType::i32));
  const Expr value = x;
  const Expr each =
      where(value != value, kNan, (abs(value) == INFINITY).cast(DType::i32) * kInfinite);
  return *context.reduce(Reducer::max, x.dims, each, std::vector<bool>(x.rank(), true)).reshape({});
}

class Worst final : public Op {
 public:
  std::string name() const override { return "Worst"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    return {{}, DType::i32};
  }
  View compute(ComputeContext& context) const override {
    return worst_in(context, context.input(0));
  }
};

class FiniteGuard final : public Op {
 public:
  std::string name() const override { return "FiniteGuard"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }

  View compute(ComputeContext& context) const override {
    const View worst = worst_in(context, context.input(0));
    const Expr passed = OpContext::of(context).checked(worst, Expr(worst) == kFinite,
                                                       "a result holds a NaN or an infinity",
                                                       Fault::non_finite_result);
    // A check whose result nobody reads would be dropped.
    return context.map(where(passed == kFinite, context.input(0), 0));
  }
};

template <class Watcher>
Node watched(const Node& node) {
  return on_behalf_of(node.origin(),
                      [&] { return make_node(std::make_shared<Watcher>(), {node}); });
}

}  // namespace

Node worst_of(const Node& node) { return watched<Worst>(node); }

Signature with_finite_guards(const Signature& signature) {
  const auto guard = [](Node& node) {
    if (is_float(node.dtype())) node = watched<FiniteGuard>(node);
  };
  std::vector<Node> outputs = signature.outputs;
  Updates updates = signature.updates;
  for (Node& output : outputs) guard(output);
  for (Update& update : updates) guard(update.value);
  return {signature.inputs, std::move(outputs), std::move(updates)};
}

}  // namespace weft::detail
