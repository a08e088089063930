#include <weft/autodiff/forward.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/op_context.h>
#include <weft/graph/trace.h>
#include <weft/ops/creation.h>
#include <weft/transforms/detail/activity.h>
#include <weft/transforms/detail/loop_derivatives.h>
#include <weft/transforms/detail/make_loop.h>

namespace weft::detail {
namespace {

// From a tangent for some of a loop's inputs, those of the results that are flagged.
std::vector<Node> tangent_loop(const Node& bundle, const std::vector<Node>& tangents,
                               const std::vector<bool>& wanted) {
  const InsideBodies inside;
  const Body& body = *body_of(bundle);
  std::vector<bool> has_tangent;
  has_tangent.reserve(tangents.size());
  for (const Node& tangent : tangents) has_tangent.push_back(tangent.has_value());
  const Activity active(body, has_tangent, wanted);
  std::vector<Node> results(body.result_count());
  if (active.results.empty()) return results;

  const LoopOp& op = loop_op(bundle);
  LoopParts parts{
      op.kind(), steps_of(bundle), bindings_of(bundle), {body.outputs.carries}, op.spare()};
  const std::vector<Node> parameters = body.parameters.all();
  const size_t carries = body.parameters.carries.size();
  std::vector<Node> xs;
  std::vector<Node> seeds;
  for (const size_t input : active.parameters) {
    StepInputs<Binding>& bindings = parts.bindings;
    std::vector<Binding>& group = input < carries ? bindings.carries
                                  : input < carries + body.parameters.slices.size()
                                      ? bindings.slices
                                      : bindings.invariants;
    const Node tangent = has_tangent[input] ? tangents[input] : zeros_like(bundle.inputs()[input]);
    group.push_back({stand_in(parameters[input]).parameter, tangent});
    xs.push_back(parameters[input]);
    seeds.push_back(group.back().parameter);
  }
  std::vector<Node> ys;
  for (const size_t index : active.results) ys.push_back(body.result(index).node);
  const std::vector<Node> at_outputs = [&] {
    const OutsideAnyCall so_that_each_op_keeps_its_line;
    const SourceLocation location = bundle.origin().location;
    return forward_passes(ys, xs, location, body.cut()).pull(seeds, location);
  }();

  StepOutputs<size_t> indices;
  for (size_t output = 0; output < ys.size(); ++output) {
    const size_t index = active.results[output];
    const Body::Role role = body.result(index).role;
    Body::group_of(parts.outputs, role).push_back(at_outputs[output]);
    Body::group_of(indices, role).push_back(index);
  }
  const std::vector<Node> made = make_loop(std::move(parts)).all();
  size_t next = carries;
  for (const size_t index : indices.all()) results[index] = made[next++];
  return results;
}

/// Inputs: the gradients that arrived at the loop, which are all zeros, and then the inputs of the
/// loop whose gradients it stands for.
class TransposedLoop final : public BundleOp {
 public:
  TransposedLoop(Node loop, std::vector<size_t> results, std::vector<size_t> inputs)
      : loop_(std::move(loop)), results_(std::move(results)), inputs_(std::move(inputs)) {}

  std::string name() const override { return loop_.op().name(); }
  size_t result_count() const override { return inputs_.size(); }

  TensorType infer_result(size_t index, const ShapeContext& context) const override {
    return {context.shape(results_.size() + index), context.dtype(results_.size() + index)};
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    std::vector<View> zeros(inputs_.size());
    for (const size_t index : OpContext::of(context).frame().wanted_results) {
      const TensorType type = infer_result(index, context.types());
      zeros[index] = context.map(type.shape.extents(), Expr(0, type.dtype));
    }
    return zeros;
  }

  std::vector<Node> gradient_of_results(const Node& /*bundle*/,
                                        const BundleGradient& gradient) const override {
    std::vector<Node> tangents(loop_.inputs().size());
    for (size_t index = 0; index < inputs_.size(); ++index)
      tangents[inputs_[index]] = gradient.arrived[index];
    std::vector<bool> wanted(bundle_op(loop_)->result_count());
    for (size_t index = 0; index < results_.size(); ++index)
      wanted[results_[index]] = gradient.wanted[index];
    const std::vector<Node> at_results = tangent_loop(loop_, tangents, wanted);
    std::vector<Node> parts;
    for (const size_t index : results_) parts.push_back(at_results[index]);
    return parts;
  }

 private:
  Node loop_;
  std::vector<size_t> results_;
  std::vector<size_t> inputs_;
};

}  // namespace

std::vector<Node> loop_to_be_transposed(const Node& bundle, const BundleGradient& gradient) {
  std::vector<Input> inputs;
  std::vector<size_t> reached;
  std::vector<bool> has_arrived;
  for (const Node& arrived : gradient.arrived) {
    if (arrived.has_value()) {
      reached.push_back(has_arrived.size());
      inputs.emplace_back(arrived, Use::gradient_only);
    }
    has_arrived.push_back(arrived.has_value());
  }
  const std::vector<size_t> active =
      Activity(*body_of(bundle), gradient.wanted, has_arrived).parameters;
  for (const size_t input : active) inputs.emplace_back(bundle.inputs()[input], Use::shape_only);
  const std::vector<Node> zeros =
      make_bundle(std::make_shared<TransposedLoop>(bundle, reached, active), inputs);
  std::vector<Node> parts(bundle.inputs().size());
  for (size_t index = 0; index < active.size(); ++index) parts[active[index]] = zeros[index];
  return parts;
}

}  // namespace weft::detail
