#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/subgraph.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/reshape.h>
#include <weft/transforms/detail/make_loop.h>

namespace weft::detail {
namespace {

class StandIn final : public Op {
 public:
  explicit StandIn(TensorType type) : type_(std::move(type)) {}

  std::string name() const override { return "Parameter"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override { return type_; }
  View compute(ComputeContext& /*context*/) const override {
    fail("a node of a body has no value outside it");
  }

 private:
  TensorType type_;
};

// The key of step t is `key * kKeyFactor + (t + 1) * kKeyStride`. Both are large and odd, so the
// keys of nested loops and of other ranks do not meet.
constexpr int64_t kKeyFactor = 0x5851f42d4c957f2d;
constexpr int64_t kKeyStride = 0x14057b7ef767814f;

class LoopMaker {
 public:
  explicit LoopMaker(LoopParts parts) : parts_(std::move(parts)) {
    for (const Binding& binding : parts_.bindings.all()) cut_.insert(binding.parameter);
    for (const Binding& binding : parts_.spare.all()) spare_.insert(binding.parameter);
  }

  StepOutputs<Node> make() {
    const StepOutputs<Node> declared = parts_.outputs;
    bind_what_is_used();
    Body body{parts_.kind.form, parameters(), parts_.outputs, parameters().carries};
    const std::vector<Node> outputs = body.outputs.all();
    body.order = topological_order(
        outputs, [&](const Node& node, size_t /*input*/) { return !cut_.contains(node); });
    const Subgraph step(outputs, cut_);
    for (const Node& node : step.order.nodes) {
      if (step.is_computed(node) && !cut_.contains(node) && bundle_op(node) == nullptr)
        body.histories.push_back(node);
    }
    if (step.is_collective) require_same_count_on_all_ranks();

    const std::vector<Input> inputs = inputs_for(step);
    const Node bundle = make_node(
        std::make_shared<LoopOp>(parts_.kind, std::move(body), parts_.spare, step.is_collective),
        inputs);
    std::vector<Node> results(outputs.size());
    for (size_t index = 0; index < results.size(); ++index)
      results[index] = result_of(bundle, index);
    StepOutputs<Node> grouped = parts_.outputs.grouped(results);
    grouped.carries.resize(declared.carries.size());
    return grouped;
  }

 private:
  StepInputs<Node> parameters() const {
    const StepInputs<Binding>& bindings = parts_.bindings;
    return {parameters_of(bindings.carries), parameters_of(bindings.slices),
            parameters_of(bindings.invariants)};
  }

  // A derivative may project further results from an outer loop at any time.
  bool is_outer(const Node& node) const {
    return serial_of(producer_of(node)) < parts_.kind.first_serial || leaf_info(node) != nullptr;
  }

  void bind_what_is_used() {
    const auto is_end = [&](const Node& node) {
      return cut_.contains(node) || spare_.contains(node) || is_outer(node);
    };
    const NodeOrder used = topological_order(
        parts_.outputs.all(), [&](const Node& node, size_t /*input*/) { return !is_end(node); });
    const auto bind_if_used = [&](std::vector<Binding>& spare, std::vector<Binding>& bound) {
      std::erase_if(spare, [&](const Binding& binding) {
        if (!used.position.contains(binding.parameter)) return false;
        if (cut_.insert(binding.parameter).second) bound.push_back(binding);
        return true;
      });
    };
    bind_if_used(parts_.spare.slices, parts_.bindings.slices);
    bind_if_used(parts_.spare.invariants, parts_.bindings.invariants);
    const bool repeats = steps_within(type_of(parts_.steps)).max() > 1;
    for (const Node& node : used.nodes) {
      if (!is_outer(node) || !cut_.insert(node).second) continue;
      if (repeats && is_draw(node) && serial_of(node) >= parts_.kind.first_serial) {
        bind_draw(node);
      } else {
        parts_.bindings.invariants.push_back({node, node});
      }
    }
  }

  void bind_draw(const Node& draw) {
    const Node stride = constant(Tensor::of<int64_t>({2}, {kKeyStride, 0}));
    const Node first = draw * constant(Tensor::of<int64_t>({2}, {kKeyFactor, 1})) + stride;
    if (parts_.kind.form.pace == Pace::all_at_once) {
      const Node rows = expand_dims(arange(parts_.steps), 1);
      parts_.bindings.slices.push_back({draw, first + rows * stride});
    } else {
      parts_.bindings.carries.push_back({draw, first});
      parts_.outputs.carries.push_back(draw + stride);
    }
  }

  void require_same_count_on_all_ranks() const {
    const LoopForm& form = parts_.kind.form;
    const bool is_fixed =
        form.ending == Ending::after_all_steps && steps_within(type_of(parts_.steps)).is_fixed();
    if (is_fixed || form.pace == Pace::all_at_once) return;
    fail(
        "its body holds a collective, but ranks could disagree on how often that runs; move it "
        "out, or use a scan of a fixed length");
  }

  std::vector<Input> inputs_for(const Subgraph& step) const {
    const size_t carries = parts_.bindings.carries.size();
    const size_t first_invariant = carries + parts_.bindings.slices.size();
    const bool has_count = parts_.kind.form.ending == Ending::at_count;
    std::vector<Input> inputs;
    for (const auto& [parameter, argument] : parts_.bindings.all()) {
      const bool drives =
          inputs.size() < carries || (has_count && inputs.size() == first_invariant);
      const bool is_read = step.order.position.contains(parameter) && step.is_computed(parameter);
      inputs.emplace_back(argument, drives || is_read ? Use::value : Use::gradient_only);
    }
    inputs.emplace_back(parts_.steps, Use::plan_time);
    return inputs;
  }

  LoopParts parts_;
  std::unordered_set<Node> cut_;
  std::unordered_set<Node> spare_;
};

}  // namespace

StepOutputs<Node> make_loop(LoopParts parts) { return LoopMaker(std::move(parts)).make(); }

Binding stand_in(const Node& argument) {
  const TensorType type{argument.shape(), argument.dtype()};
  return {make_node(std::make_shared<StandIn>(type), {}), argument};
}

Binding stand_in_for_row(const Node& rows) {
  const Shape& shape = rows.shape();
  const TensorType type{shape.has_rank() ? with_axes_replaced(shape, 0, 1, {}) : shape,
                        rows.dtype()};
  return {make_node(std::make_shared<StandIn>(type), {}), rows};
}

std::vector<Node> parameters_of(const std::vector<Binding>& bindings) {
  std::vector<Node> parameters;
  parameters.reserve(bindings.size());
  for (const Binding& binding : bindings) parameters.push_back(binding.parameter);
  return parameters;
}

}  // namespace weft::detail
