#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/transforms/detail/loop_derivatives.h>
#include <weft/transforms/detail/loop_lowering.h>
#include <weft/transforms/detail/loop_op.h>

namespace weft::detail {

Dim steps_within(const TensorType& steps) {
  if (!steps.values) return Dim::dynamic();
  const Interval& bounds = steps.values->at(0);
  if (bounds.max < 0) fail("the length cannot be {}", bounds.max);
  return Dim::dynamic(std::max<int64_t>(bounds.min, 0), bounds.max);
}

std::optional<size_t> LoopOp::carry_behind(size_t result) const {
  const size_t carries = body_.parameters.carries.size();
  if (result < carries) return result;
  const bool is_history = result >= body_.output_count() && result < body_.output_count() + carries;
  return is_history ? std::optional(result - body_.output_count()) : std::nullopt;
}

TensorType LoopOp::infer_result(size_t index, const ShapeContext& context) const {
  const auto [role, node] = body_.result(index);
  const std::optional<size_t> carry = carry_behind(index);
  const Shape& shape = carry ? context.shape(*carry) : node.shape();
  if (role != Body::Role::stacked || !shape.has_rank()) return {shape, node.dtype()};
  const Dim steps = steps_within(context.type(context.input_count() - 1));
  return {with_axes_replaced(shape, 0, 0, {steps}), node.dtype()};
}

bool LoopOp::shape_follows_from_inputs(size_t index) const {
  return carry_behind(index) || body_.result(index).node.shape().is_fixed();
}

std::vector<View> LoopOp::compute_results(ComputeContext& context) const {
  return lower_loop(*this, OpContext::of(context));
}

std::vector<Node> LoopOp::gradient_of_results(const Node& bundle,
                                              const BundleGradient& gradient) const {
  return gradient.is_for_tangents ? loop_to_be_transposed(bundle, gradient)
                                  : backward_loop(bundle, gradient);
}

StepInputs<Binding> bindings_of(const Node& bundle) {
  const StepInputs<Node>& parameters = body_of(bundle)->parameters;
  std::vector<Binding> bindings;
  for (const Node& parameter : parameters.all())
    bindings.push_back({parameter, bundle.inputs()[bindings.size()]});
  return parameters.grouped(bindings);
}

}  // namespace weft::detail
