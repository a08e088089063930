#include <weft/graph/bundle.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/trace.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/execution/loop_survey.h>
#include <weft/runtime/execution/survey.h>

namespace weft::detail {

bool Finding::comes_before(const Finding& other) const {
  if (worst != other.worst || worst == kFinite) return worst > other.worst;
  return std::pair(source->is_deliberate, source->number) <
         std::pair(other.source->is_deliberate, other.source->number);
}

std::vector<Node> value_inputs(const Node& result) {
  const Node& node = producer_of(result);
  std::vector<Node> inputs;
  for (size_t input = 0; input < node.inputs().size(); ++input) {
    if (use_of(node, input) == Use::value) inputs.push_back(node.inputs()[input]);
  }
  return inputs;
}

class Survey::Tracer {
 public:
  Tracer(const Survey& survey, const Sight& sight, const std::string& place, Inquiry& inquiry)
      : survey_(survey),
        graph_(survey.signature_.graph),
        sight_(sight),
        place_(place),
        inquiry_(inquiry),
        findings_(graph_.order.nodes.size()) {}

  std::vector<Finding> run(std::span<const Finding> of_feeds) && {
    const std::vector<Node>& inputs = survey_.signature_.inputs;
    for (size_t index = 0, slot = 0; index < findings_.size() && !inquiry_.is_over(); ++index) {
      if (!graph_.computed[index]) continue;
      const Node& node = graph_.order.nodes[index];
      if (inquiry_.in_every_op && survey_.loops_.contains(node)) inside(node);
      const auto worst = sight_.values[slot++].item<int32_t>();
      if (worst == kFinite) continue;
      const auto is_node = [&](const Node& input) { return input.is(node); };
      const auto feed = static_cast<size_t>(std::ranges::find_if(inputs, is_node) - inputs.begin());
      if (feed < of_feeds.size()) {
        // A finding is of all rows of an argument, and this row may have less.
        findings_[index] = of_feeds[feed];
        findings_[index].worst = std::min(worst, of_feeds[feed].worst);
      } else {
        findings_[index] = explain(node, worst);
      }
    }
    return std::move(findings_);
  }

 private:
  Finding finding_of(const Node& node) const {
    const auto found = graph_.order.position.find(node);
    return found == graph_.order.position.end() ? Finding{} : findings_[found->second];
  }

  // Per result of the loop.
  const std::vector<Finding>& inside(const Node& bundle) {
    const auto [entry, is_new] = of_loops_.try_emplace(bundle);
    if (!is_new) return entry->second;
    const auto& [steps, first_argument] = survey_.loops_.at(bundle);
    std::vector<Finding> of_inputs;
    for (const Node& input : bundle.inputs()) of_inputs.push_back(finding_of(input));
    return entry->second = steps->trace(std::span(sight_.values).subspan(first_argument),
                                        std::move(of_inputs), place_, inquiry_);
  }

  Finding earliest_input_with(const Node& node, int32_t worst) const {
    Finding earliest;
    for (const Node& input : value_inputs(node)) {
      const Finding other = finding_of(input);
      if (other.worst == worst && other.comes_before(earliest)) earliest = other;
    }
    return earliest;
  }

  // A loop is at fault itself only where no step is, as when its sum over the steps overflows.
  Finding explain(const Node& node, int32_t worst) {
    if (survey_.loops_.contains(producer_of(node))) {
      const Finding& of_steps = inside(producer_of(node))[result_index(node).value()];
      if (of_steps.worst == worst || inquiry_.is_over()) return of_steps;
    }
    Finding inherited = earliest_input_with(node, worst);
    if (inherited.worst == worst) return inherited;

    Finding made{worst, std::make_shared<NonFiniteSource>(
                            NonFiniteSource{&survey_, sight_.feeds, place_, node, worst,
                                            constant_value(node) != nullptr, inquiry_.sources++})};
    const Finding infinite = earliest_input_with(node, kInfinite);
    if (infinite.worst == kInfinite && !infinite.source->is_deliberate)
      made.cause = infinite.source;
    if (inquiry_.in_every_op && !made.source->is_deliberate) inquiry_.first = made;
    return made;
  }

  const Survey& survey_;
  const Subgraph& graph_;
  const Sight& sight_;
  const std::string& place_;
  Inquiry& inquiry_;
  std::vector<Finding> findings_;
  std::unordered_map<Node, std::vector<Finding>> of_loops_;
};

// Watching every node also keeps every random draw, and so the counter that each has in the step.
Survey::Survey(std::shared_ptr<ExecutorState> executor, Signature signature, bool keeps_outputs)
    : executor_(std::move(executor)), signature_(std::move(signature)) {
  const InsideBodies inside;
  const Subgraph& graph = signature_.graph;
  for (const Node& node : graph.order.nodes) {
    if (graph.is_computed(node)) watched_.push_back(worst_of(node));
  }
  for (const Node& node : graph.order.nodes) {
    // Only the ranks that have found something go through the steps.
    if (body_of(node) == nullptr || !graph.is_computed(node) || node.op().is_collective()) continue;
    auto steps = std::make_unique<LoopSurvey>(executor_, node, graph);
    const size_t first_argument = watched_.size();
    watched_.insert(watched_.end(), steps->arguments().begin(), steps->arguments().end());
    loops_.emplace(node, WatchedLoop{std::move(steps), first_argument});
  }
  function_ = compile(keeps_outputs ? signature_.outputs : std::vector<Node>());
}

Survey::~Survey() = default;

Survey::Sight Survey::look(std::vector<Tensor> feeds) const {
  Sight sight{std::move(feeds), {}};
  function_->run(sight.feeds, sight.values);
  return sight;
}

std::vector<Tensor> Survey::values_of(const std::vector<Node>& nodes,
                                      std::span<const Tensor> feeds) const {
  std::vector<Tensor> values;
  compile(nodes)->run(feeds, values);
  values.erase(values.begin(), values.end() - std::ssize(nodes));
  return values;
}

std::vector<Finding> Survey::trace(const Sight& sight, std::span<const Finding> of_feeds,
                                   const std::string& place, Inquiry& inquiry) const {
  return Tracer(*this, sight, place, inquiry).run(of_feeds);
}

std::unique_ptr<CompiledFunction> Survey::compile(const std::vector<Node>& last_outputs) const {
  std::vector<Node> outputs = watched_;
  outputs.insert(outputs.end(), last_outputs.begin(), last_outputs.end());
  Signature watching = Signature::of_part(signature_.inputs, std::move(outputs));
  watching.clears_stacks = true;
  // An error about the budget would hide the one that the search is there to give.
  constexpr int64_t kNoBudget = 0;
  return std::make_unique<CompiledFunction>(executor_, std::move(watching), CheckFinite::off,
                                            kNoBudget, &signature_);
}

}  // namespace weft::detail
