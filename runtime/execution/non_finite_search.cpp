#include <weft/graph/elements.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/execution/non_finite_search.h>

#include <cmath>

namespace weft::detail {
namespace {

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

struct Culprit {
  Finding finding;
  std::string sequel = {};  ///< What became of its value.
};

std::optional<Culprit> culprit_in(const Survey& survey, const Survey::Sight& sight,
                                  bool in_every_op) {
  Inquiry inquiry{in_every_op};
  const std::vector<Finding> findings = survey.trace(sight, {}, "", inquiry);
  if (inquiry.is_over()) return Culprit{inquiry.first};
  const Signature& signature = survey.signature();
  const auto of = [&](const Node& result) {
    return findings[signature.graph.order.position.at(result)];
  };
  for (size_t slot = 0; slot < signature.outputs.size(); ++slot) {
    const Finding finding = of(signature.outputs[slot]);
    if (finding.worst != kFinite)
      return Culprit{finding, fmt::format("; it reached output {}", slot)};
  }
  for (const auto& [variable, value] : signature.updates) {
    if (of(value).worst == kFinite) continue;
    return Culprit{of(value), fmt::format("; it reached the update of '{}'", name_of(variable))};
  }
  return std::nullopt;
}

const NonFiniteSource& root_of(const Finding& finding) {
  return finding.cause ? *finding.cause : *finding.source;
}

[[noreturn]] void blame(const Culprit& culprit) {
  const NonFiniteSource& root = root_of(culprit.finding);
  const Node& node = root.node;
  std::vector<Node> shown = value_inputs(node);
  shown.push_back(node);
  const std::vector<Tensor> values = root.survey->values_of(shown, root.feeds);

  const Tensor& output = values.back();
  const auto [found, position] = census(output, root.worst);
  std::string cause = leaf_info(node) != nullptr
                          ? fmt::format("'{}' holds {}", name_of(node), found)
                          : fmt::format("{} gave {}", node.op().name(), found);
  for (size_t input = 0; input + 1 < shown.size(); ++input) {
    cause += fmt::format("{} input {} {}", input == 0 ? ", where" : " and", input,
                         input_text(values[input], output, position));
  }
  cause += root.place;
  if (culprit.finding.cause) {
    const NonFiniteSource& spoiler = *culprit.finding.source;
    cause +=
        fmt::format("; it became NaN in {}{}",
                    describe_call(spoiler.node.origin(), spoiler.node.op().name()), spoiler.place);
  }
  throw error_at(node.origin(), cause + culprit.sequel, node.op().name());
}

}  // namespace

NonFiniteSearch::NonFiniteSearch(std::shared_ptr<ExecutorState> executor, Signature signature)
    : executor_(std::move(executor)), signature_(std::move(signature)) {}

void NonFiniteSearch::run(std::span<const Tensor> feeds, bool in_every_op) {
  if (!survey_) survey_ = std::make_unique<Survey>(executor_, signature_, false);
  const Survey::Sight sight = survey_->look({feeds.begin(), feeds.end()});
  std::optional<Culprit> found;
  const auto search = [&] {
    found = culprit_in(*survey_, sight, in_every_op);
    return Intent{.has_news = found.has_value()};
  };
  Team* const team = survey_->function().team();
  if (team == nullptr) {
    search();
    if (found) blame(*found);
  } else if (team->agree(search)) {
    // To blame an op outside all bodies is to run the graph again, which takes all ranks.
    team->together([&] {
      if (!found || root_of(found->finding).survey != survey_.get()) survey_->look(sight.feeds);
      if (found) blame(*found);
    });
  }
}

}  // namespace weft::detail
