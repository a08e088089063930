#include <weft/graph/bundle.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/elements.h>
#include <weft/runtime/execution/loop_survey.h>

namespace weft::detail {
namespace {

/// Zeros in place of a node of which only the shape is needed.
class Blank final : public Op {
 public:
  std::string name() const override { return "Blank"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    return context.map(context.output_dims(), Expr(0, context.output_dtype()));
  }
};

/// The i64 that an integer scalar is when a plan is made.
class PlannedCount final : public Op {
 public:
  std::string name() const override { return "PlannedCount"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    return {{}, DType::i64};
  }
  View compute(ComputeContext& context) const override {
    return context.constant(
        Tensor::full({}, context.types().type(0).values->at(0).min, DType::i64));
  }
};

}  // namespace

LoopSurvey::LoopSurvey(std::shared_ptr<ExecutorState> executor, Node bundle, const Subgraph& around)
    : executor_(std::move(executor)),
      bundle_(std::move(bundle)),
      body_(*body_of(bundle_)),
      live_(body_, around.wanted_results.at(bundle_)) {
  const std::vector<Node> parameters = body_.parameters.all();
  const size_t carries = body_.parameters.carries.size();
  const size_t first_invariant = body_.parameters.first_invariant();
  for (size_t input = 0; input < parameters.size(); ++input) {
    const bool is_count = body_.form.ending == Ending::at_count && input == first_invariant;
    const bool is_carried = input < carries && live_.results.contains(input);
    const bool is_read = is_count || is_carried || live_.reads(parameters[input]);
    if (!is_read && !live_.graph.order.position.contains(parameters[input])) continue;
    const Node& argument = bundle_.inputs()[input];
    inputs_.push_back(input);
    arguments_.push_back(
        is_read ? argument : make_node(std::make_shared<Blank>(), {{argument, Use::shape_only}}));
  }
  arguments_.push_back(
      make_node(std::make_shared<PlannedCount>(), {{bundle_.inputs().back(), Use::plan_time}}));
}

std::vector<Finding> LoopSurvey::trace(std::span<const Tensor> values,
                                       std::vector<Finding> of_inputs, const std::string& place,
                                       Inquiry& inquiry) {
  const std::vector<Node> parameters = body_.parameters.all();
  std::vector<Node> fed;
  std::vector<Tensor> inputs(parameters.size());
  for (const size_t input : inputs_) {
    inputs[input] = values[fed.size()];
    fed.push_back(parameters[input]);
  }
  if (!step_)
    step_ = std::make_unique<Survey>(executor_, Signature::of_part(fed, live_.roots), true);

  const size_t carries = body_.parameters.carries.size();
  const auto most_steps = values[inputs_.size()].item<int64_t>();
  int64_t steps = most_steps;
  if (body_.form.ending == Ending::at_count)
    steps = std::min(steps, inputs[body_.parameters.first_invariant()].item<int64_t>());
  std::vector<Finding> of_results(body_.result_count());
  for (int64_t taken = 0; taken < steps && !inquiry.is_over(); ++taken) {
    if (body_.form.ending == Ending::when_flag_falls && !inputs[0].item<bool>()) break;
    const int64_t row = body_.form.reverse ? steps - 1 - taken : taken;
    std::vector<Tensor> feeds;
    std::vector<Finding> of_feeds;
    for (const size_t input : inputs_) {
      const bool is_slice = input >= carries && input < body_.parameters.first_invariant();
      feeds.push_back(is_slice ? copy_of_row(inputs[input], row) : inputs[input]);
      of_feeds.push_back(of_inputs[input]);
    }
    const Survey::Sight sight = step_->look(std::move(feeds));
    const std::vector<Finding> findings = step_->trace(
        sight, of_feeds, ", in " + describe_step(bundle_, row, most_steps) + place, inquiry);
    size_t slot = 0;
    for (const size_t result : live_.results) {
      const Finding& finding =
          findings[step_->signature().graph.order.position.at(live_.roots[slot])];
      if (result < carries) {
        inputs[result] = step_->outputs_in(sight)[slot];
        of_inputs[result] = finding;
      } else if (finding.comes_before(of_results[result])) {
        of_results[result] = finding;
      }
      ++slot;
    }
  }
  std::copy_n(of_inputs.begin(), carries, of_results.begin());
  return of_results;
}

}  // namespace weft::detail
