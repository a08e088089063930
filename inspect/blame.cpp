// The culprit is a node whose derivative by x is wrong, though those of its inputs are right. That
// judges each rule in its place: one may give all of its gradient to one input, as long as the
// other inputs are functions of that one.
#include <weft/autodiff/backward.h>
#include <weft/graph/bundle.h>
#include <weft/graph/live_step.h>
#include <weft/graph/trace.h>
#include <weft/inspect/blame.h>
#include <weft/inspect/loop_steps.h>

#include <unordered_set>

namespace weft::detail {
namespace {

NodeOrder gradient_paths(const WideGraph& graph, const Node& y) {
  return topological_order({&y, 1}, [&](const Node& node, size_t input) {
    return carries_gradient(node, input) && !graph.cut().contains(node);
  });
}

class Search {
 public:
  Search(WideGraph& graph, const Node& y, const Node& x, const ProbeSettings& settings)
      : graph_(graph), x_(x), settings_(settings), order_(gradient_paths(graph, y)) {
    follows_x_.insert(x);
    for (const Node& node : order_.nodes) {
      if (!inputs_following_x(node).empty()) follows_x_.insert(node);
    }
  }

  // A bisection, like that of a history with merges. It starts from a node that is wrong.
  Node first_wrong_node(Node wrong) {
    std::unordered_set<Node> right{x_};
    std::vector<Node> suspects = sources_of(wrong);
    while (true) {
      std::erase_if(suspects, [&](const Node& node) { return right.contains(node); });
      if (suspects.empty()) return wrong;
      const Node middle = suspects[suspects.size() / 2];
      if (DerivativeProbe(graph_, middle, x_, settings_).finds_mismatch()) {
        wrong = middle;
        suspects = sources_of(wrong);
        continue;
      }
      right.insert(middle);
      // What led to a right node is likely right, but a culprit's own inputs must be known to be.
      std::unordered_set<Node> likely_right;
      for (const Node& source : sources_of(middle)) likely_right.insert(source);
      for (const Node& input : producer_of(wrong).inputs()) likely_right.erase(input);
      std::erase_if(suspects, [&](const Node& node) { return likely_right.contains(node); });
    }
  }

  // Moving an input moves the later ones that depend on it, so those are cleared first. Inputs that
  // the rule leaves out come last, since it may do so rightly.
  std::optional<GradientMismatch> wrong_input_of(const Node& wrong) {
    const Node& node = producer_of(wrong);
    std::vector<size_t> inputs = inputs_following_x(node);
    std::ranges::sort(inputs, std::greater<>(), [&](size_t input) {
      return std::pair(gets_gradient(node, input), order_.position.at(node.inputs()[input]));
    });
    for (const size_t input : inputs) {
      DerivativeProbe probe(graph_, wrong, node.inputs()[input], settings_);
      if (probe.finds_mismatch()) return probe.mismatch();
    }
    return std::nullopt;
  }

 private:
  std::vector<size_t> inputs_following_x(const Node& node) const {
    std::vector<size_t> inputs;
    for (size_t input = 0; input < node.inputs().size(); ++input) {
      if (follows_x(node, input)) inputs.push_back(input);
    }
    return inputs;
  }

  bool follows_x(const Node& node, size_t input) const {
    return carries_gradient(node, input) && !graph_.cut().contains(node) &&
           follows_x_.contains(node.inputs()[input]);
  }

  // Only which parts exist matters, so each result can stand in for its own gradient.
  static std::vector<Node> parts_of(const Node& node) {
    if (result_index(node)) return {node};
    const BundleOp* bundle = bundle_op(node);
    if (bundle == nullptr) return own_rule(node, node);
    return node.inputs();
  }

  bool gets_gradient(const Node& node, size_t input) {
    const auto [entry, is_new] = parts_.try_emplace(node);
    if (is_new) entry->second = parts_of(node);
    return input < entry->second.size() && entry->second[input].has_value();
  }

  // The nodes through which the gradient of `node` flows to x, in the order of their computation.
  std::vector<Node> sources_of(const Node& node) {
    const auto flows = [&](const Node& from, size_t input) {
      return follows_x(from, input) && gets_gradient(from, input);
    };
    std::vector<Node> sources = topological_order({&node, 1}, flows).nodes;
    sources.pop_back();
    std::erase_if(sources, bundle_op);  // Their results are judged in their place.
    return sources;
  }

  WideGraph& graph_;
  const Node& x_;
  const ProbeSettings& settings_;
  const NodeOrder order_;
  std::unordered_set<Node> follows_x_;
  std::unordered_map<Node, std::vector<Node>> parts_;
};

// A loop's derivative is made of those of its steps: at its live outputs, by its carries and by the
// parameter for the input.
std::optional<WrongRule> culprit_in_step(WideGraph& step, const GradientMismatch& of_loop,
                                         const ProbeSettings& settings) {
  const Node& bundle = producer_of(of_loop.of);
  const Body& body = *body_of(bundle);
  const std::vector<Node> parameters = body.parameters.all();
  const std::array result{result_index(of_loop.of).value()};
  const LiveStep live(body, result);
  for (const Node& y : live.roots) {
    const NodeOrder paths = gradient_paths(step, y);
    for (size_t input = 0; input < parameters.size(); ++input) {
      const Node& x = parameters[input];
      const bool moves =
          input < body.parameters.carries.size() || bundle.inputs()[input].is(of_loop.by);
      if (!moves || x.is(y) || !paths.position.contains(x) || !is_float(y.dtype())) continue;
      if (!DerivativeProbe(step, y, x, settings).finds_mismatch()) continue;
      if (std::optional<WrongRule> rule = find_culprit(step, y, x, settings)) return rule;
    }
  }
  return std::nullopt;
}

std::optional<WrongRule> culprit_in_loop(WideGraph& graph, const GradientMismatch& of_loop,
                                         const ProbeSettings& settings) {
  constexpr int64_t kMostStepsTried = 64;
  const InsideBodies inside;
  const Node& bundle = producer_of(of_loop.of);
  LoopSteps steps(graph, bundle);
  const int64_t taken = steps.taken();
  const int64_t tried = std::min(taken, kMostStepsTried);
  for (int64_t index = 0; index < tried; ++index) {
    const int64_t row = index * (taken - 1) / std::max<int64_t>(tried - 1, 1);
    WideGraph step = steps.step(row);
    if (std::optional<WrongRule> rule = culprit_in_step(step, of_loop, settings)) {
      rule->steps.push_back(describe_step(bundle, row, steps.most()));
      return rule;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<WrongRule> find_culprit(WideGraph& graph, const Node& y, const Node& x,
                                      const ProbeSettings& settings) {
  Search search(graph, y, x, settings);
  const std::optional<GradientMismatch> mismatch =
      search.wrong_input_of(search.first_wrong_node(y));
  if (!mismatch) return std::nullopt;
  if (body_of(producer_of(mismatch->of)) == nullptr) return WrongRule{*mismatch};
  try {
    return culprit_in_loop(graph, *mismatch, settings).value_or(WrongRule{*mismatch});
  } catch (const Error&) {
    // In the body of a derivative, a custom rule may use a node that only the forward step has.
    return WrongRule{*mismatch};
  }
}

}  // namespace weft::detail
