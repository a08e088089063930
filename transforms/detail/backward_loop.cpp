#include <weft/autodiff/backward.h>
#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/graph/subgraph.h>
#include <weft/graph/trace.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/transforms/detail/activity.h>
#include <weft/transforms/detail/loop_derivatives.h>
#include <weft/transforms/detail/make_loop.h>

namespace weft::detail {
namespace {

class BackwardLoop {
 public:
  BackwardLoop(const Node& bundle, const BundleGradient& gradient)
      : bundle_(bundle),
        arrived_(gradient.arrived),
        body_(*body_of(bundle)),
        forward_(bindings_of(bundle)),
        active_(body_, gradient.wanted, has_arrived()),
        parts_{loop_op(bundle).kind(), steps_of(bundle)} {}

  std::vector<Node> gradients() {
    if (active_.results.empty()) return {};
    turn_around();
    const std::vector<Node> all = body_.parameters.all();
    std::vector<Node> xs;
    for (const size_t index : active_.parameters) xs.push_back(all[index]);
    const std::vector<Node> at_parameters = pull_through_step(xs);
    const size_t carries = forward_.carries.size();
    for (size_t index = 0; index < xs.size(); ++index) {
      const size_t input = active_.parameters[index];
      const Node& gradient = at_parameters[index];
      if (input < carries) {
        parts_.outputs.carries.push_back(gradient);
      } else if (input < carries + forward_.slices.size()) {
        parts_.outputs.stacked.push_back(gradient);
      } else {
        parts_.outputs.summed.push_back(cast(gradient, arithmetic_dtype(gradient.dtype())));
      }
    }
    offer_forward_values();

    const std::vector<Node> results = make_loop(std::move(parts_)).all();
    std::vector<Node> gradients(all.size());
    for (size_t index = 0; index < xs.size(); ++index)
      gradients[active_.parameters[index]] = cast(results[index], xs[index].dtype());
    return gradients;
  }

 private:
  std::vector<bool> has_arrived() const {
    std::vector<bool> flags;
    for (const Node& gradient : arrived_) flags.push_back(gradient.has_value());
    return flags;
  }

  void turn_around() {
    LoopForm& form = parts_.kind.form;
    if (form.pace != Pace::all_at_once) form.reverse = !form.reverse;
    if (form.ending == Ending::at_count) parts_.bindings.invariants = {forward_.invariants[0]};
    if (form.ending != Ending::when_flag_falls) return;
    if (steps_within(type_of(parts_.steps)).max() == Dim::kUnbounded) {
      fail("reverse mode needs max_steps, to set memory aside for each step; jvp does not");
    }
    // The second carry of such a loop counts its steps.
    form.ending = Ending::at_count;
    parts_.bindings.invariants = {stand_in(result_of(bundle_, 1))};
  }

  // The gradient at a carry is carried, that at a stack is sliced, and that at a sum is the same in
  // every step.
  std::vector<Node> pull_through_step(const std::vector<Node>& xs) {
    std::vector<Node> ys;
    std::vector<Node> seeds;
    for (const size_t index : active_.results) {
      const auto [role, node] = body_.result(index);
      const Node gradient = arrived_[index].has_value()
                                ? arrived_[index]
                                : zeros_like(forward_.carries[index].argument);
      StepInputs<Binding>& bindings = parts_.bindings;
      std::vector<Binding>& group = role == Body::Role::carry     ? bindings.carries
                                    : role == Body::Role::stacked ? bindings.slices
                                                                  : bindings.invariants;
      group.push_back({stand_in(node).parameter, gradient});
      ys.push_back(node);
      seeds.push_back(group.back().parameter);
    }
    const OutsideAnyCall so_that_each_op_keeps_its_line;
    return Backward(ys, xs, {.cut = body_.cut()}).pull(seeds, bundle_.origin().location);
  }

  Binding history(size_t index) const {
    return {body_.histories[index], result_of(bundle_, body_.output_count() + index)};
  }

  // A loop that may stop early sets memory aside for all the steps that it might take. So it keeps
  // little more than its carries, and the backward step computes the rest again.
  void offer_forward_values() {
    StepInputs<Binding>& spare = parts_.spare = loop_op(bundle_).spare();
    spare.slices = joined({&spare.slices, &forward_.slices});
    spare.invariants = joined({&spare.invariants, &forward_.invariants});
    const size_t carries = forward_.carries.size();
    for (size_t index = 0; index < carries; ++index) spare.slices.push_back(history(index));

    const std::unordered_set<Node> varying = varying_nodes(body_);
    const bool keeps_all = body_.form.ending == Ending::after_all_steps;
    std::unordered_set<Node> kept = body_.cut();
    for (const Node& node : body_.histories) {
      if (varying.contains(node) && (keeps_all || node.shape() == Shape{})) kept.insert(node);
    }
    const Subgraph step(parts_.outputs.all(), kept);
    for (size_t index = carries; index < body_.histories.size(); ++index) {
      const Node& node = body_.histories[index];
      if (kept.contains(node) && step.order.position.contains(node) && step.is_computed(node))
        parts_.bindings.slices.push_back(history(index));
    }
  }

  const InsideBodies inside_;
  const Node& bundle_;
  const std::vector<Node>& arrived_;
  const Body& body_;
  const StepInputs<Binding> forward_;
  const Activity active_;
  LoopParts parts_;
};

}  // namespace

std::vector<Node> backward_loop(const Node& bundle, const BundleGradient& gradient) {
  return BackwardLoop(bundle, gradient).gradients();
}

}  // namespace weft::detail
