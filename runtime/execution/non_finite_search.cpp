#include <weft/graph/bundle.h>
#include <weft/graph/elements.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/execution/non_finite_search.h>
#include <weft/runtime/lower/finite_guards.h>

#include <cmath>

namespace weft::detail {
namespace {

std::vector<Node> value_inputs(const Node& result) {
  const Node& node = producer_of(result);
  std::vector<Node> inputs;
  for (size_t input = 0; input < node.inputs().size(); ++input) {
    if (use_of(node, input) == Use::value) inputs.push_back(node.inputs()[input]);
  }
  return inputs;
}

// "NaN in 2 of 6 elements, first at [0, 1]", and the position of that.
std::pair<std::string, int64_t> census(const Tensor& tensor, int32_t worst) {
  const std::vector<double> values = tensor.to_vector<double>();
  const auto is_bad = [&](double x) { return worst == kNan ? std::isnan(x) : std::isinf(x); };
  const int64_t first = std::ranges::find_if(values, is_bad) - values.begin();
  // A host callback need not give the same twice.
  if (first == tensor.size()) return {worst == kNan ? "NaN" : "inf", 0};
  if (tensor.size() == 1) return {element_text(tensor, 0), 0};
  return {fmt::format("{} in {} of {} elements, first at {}", element_text(tensor, first),
                      std::ranges::count_if(values, is_bad), tensor.size(),
                      index_text(unravel(first, tensor.shape().extents()))),
          first};
}

// An input shaped like the output is most likely read at the same position.
std::string input_text(const Tensor& input, const Tensor& output, int64_t position) {
  if (input.size() == 0) return "is empty";
  if (input.size() == 1) return "is " + element_text(input, 0);
  if (input.shape() == output.shape()) return "is " + element_text(input, position) + " there";
  const auto [least, most] = std::ranges::minmax(input.to_vector<double>());
  return fmt::format("is from {:.6g} to {:.6g}", least, most);
}

}  // namespace

/// Of one node. Positions are those in the signature's order.
struct NonFiniteSearch::Finding {
  int32_t worst = kFinite;
  size_t maker = 0;            ///< The node where that came about.
  bool is_deliberate = false;  ///< Its maker is a constant, such as the -inf of a mask.
  /// For a NaN that was made of an infinity, the maker of that.
  std::optional<size_t> cause = {};
};

NonFiniteSearch::NonFiniteSearch(std::shared_ptr<ExecutorState> executor, Signature signature)
    : executor_(std::move(executor)), signature_(std::move(signature)) {}

void NonFiniteSearch::run(std::span<const Tensor> feeds, bool in_every_op) {
  if (!survey_) survey_ = compile({});
  std::vector<Tensor> worsts;
  survey_->run(feeds, worsts);
  const std::vector<Finding> findings = trace(worsts);
  const auto found = culprit(findings, in_every_op);
  Team* const team = survey_->team();
  if (team == nullptr) {
    if (found) blame(findings, found->first, found->second, feeds);
  } else if (team->agree([&] { return Intent{.has_news = found.has_value()}; })) {
    // To blame an op is to run the graph again, which takes all ranks.
    team->together([&] {
      found ? blame(findings, found->first, found->second, feeds) : survey_->run(feeds, worsts);
    });
  }
}

std::optional<std::pair<size_t, std::string>> NonFiniteSearch::culprit(
    const std::vector<Finding>& findings, bool in_every_op) const {
  for (size_t index = 0; in_every_op && index < findings.size(); ++index) {
    if (findings[index].worst != kFinite && !findings[index].is_deliberate) return {{index, ""}};
  }
  const auto of = [&](const Node& result) {
    return findings[signature_.graph.order.position.at(result)];
  };
  for (size_t slot = 0; slot < signature_.outputs.size(); ++slot) {
    const Finding finding = of(signature_.outputs[slot]);
    if (finding.worst != kFinite)
      return {{finding.maker, fmt::format("; it reached output {}", slot)}};
  }
  for (const auto& [variable, value] : signature_.updates) {
    if (of(value).worst == kFinite) continue;
    return {{of(value).maker, fmt::format("; it reached the update of '{}'", name_of(variable))}};
  }
  return std::nullopt;
}

std::vector<NonFiniteSearch::Finding> NonFiniteSearch::trace(std::span<const Tensor> worsts) const {
  std::vector<Finding> findings(signature_.graph.order.nodes.size());
  for (size_t index = 0, slot = 0; index < findings.size(); ++index) {
    if (!signature_.graph.computed[index]) continue;
    const Node& node = signature_.graph.order.nodes[index];
    const auto earliest_input_with = [&](int32_t worst) {
      const auto rank = [](const Finding* x) { return std::pair(x->is_deliberate, x->maker); };
      const Finding* earliest = nullptr;
      for (const Node& input : value_inputs(node)) {
        const Finding* other = &findings[signature_.graph.order.position.at(input)];
        if (other->worst == worst && (!earliest || rank(other) < rank(earliest))) earliest = other;
      }
      return earliest;
    };
    Finding& finding = findings[index];
    finding = {worsts[slot++].item<int32_t>(), index, constant_value(node) != nullptr};
    if (finding.worst == kFinite) continue;
    if (const Finding* inherited = earliest_input_with(finding.worst)) {
      finding = *inherited;
    } else if (const Finding* infinite = earliest_input_with(kInfinite)) {
      if (!infinite->is_deliberate) finding.cause = infinite->maker;
    }
  }
  return findings;
}

void NonFiniteSearch::blame(const std::vector<Finding>& findings, size_t index, std::string sequel,
                            std::span<const Tensor> feeds) const {
  if (const std::optional<size_t> cause = findings[index].cause) {
    const Node& spoiler = signature_.graph.order.nodes[index];
    sequel.insert(0, "; it became NaN in " + describe_call(spoiler.origin(), spoiler.op().name()));
    index = *cause;
  }
  const Node& node = signature_.graph.order.nodes[index];
  std::vector<Node> shown = value_inputs(node);
  shown.push_back(node);
  std::vector<Tensor> values;
  compile(shown)->run(feeds, values);
  values.erase(values.begin(), values.end() - std::ssize(shown));

  const Tensor& output = values.back();
  const auto [found, position] = census(output, findings[index].worst);
  std::string cause = leaf_info(node) != nullptr
                          ? fmt::format("'{}' holds {}", name_of(node), found)
                          : fmt::format("{} gave {}", node.op().name(), found);
  for (size_t input = 0; input + 1 < shown.size(); ++input) {
    cause += fmt::format("{} input {} {}", input == 0 ? ", where" : " and", input,
                         input_text(values[input], output, position));
  }
  throw error_at(node.origin(), cause + sequel, node.op().name());
}

// Watching every node also keeps every random draw, and so the counter that each has in the step.
std::shared_ptr<CompiledFunction> NonFiniteSearch::compile(
    const std::vector<Node>& last_outputs) const {
  std::vector<Node> outputs;
  for (size_t index = 0; index < signature_.graph.computed.size(); ++index) {
    if (signature_.graph.computed[index]) {
      outputs.push_back(worst_of(signature_.graph.order.nodes[index]));
    }
  }
  outputs.insert(outputs.end(), last_outputs.begin(), last_outputs.end());
  // An error about the budget would hide the one that the search is there to give.
  constexpr int64_t kNoBudget = 0;
  return std::make_shared<CompiledFunction>(executor_,
                                            Signature(signature_.inputs, std::move(outputs), {}),
                                            CheckFinite::off, kNoBudget, &signature_);
}

}  // namespace weft::detail
