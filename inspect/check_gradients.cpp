#include <weft/autodiff/backward.h>
#include <weft/graph/bundle.h>
#include <weft/graph/elements.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/printable.h>
#include <weft/inspect/blame.h>
#include <weft/inspect/check_gradients.h>
#include <weft/inspect/feeds.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/reshape.h>

#include <cmath>
#include <ostream>

namespace weft {

using namespace detail;

namespace {

using Nodes = std::vector<Node>;

void require_valid(const GradientCheckOptions& options) {
  const auto require_positive = [](const char* name, double value) {
    if (!(value > 0 && std::isfinite(value))) fail("{} must be positive, not {}", name, value);
  };
  require_positive("order", options.order);
  require_positive("directions", options.directions);
  require_positive("tolerance", options.tolerance.value_or(1));
  require_positive("step", options.step.value_or(1));
  if (options.max_elementwise < 0) fail("max_elementwise cannot be {}", options.max_elementwise);
}

// Widening cannot restore the digits that a rule's constants lost, nor those of a host callback.
ProbeSettings settings_for(const WideGraph& graph, const GradientCheckOptions& options) {
  ProbeSettings settings{1e-6,        1e-5, 4e-15, options.max_elementwise, options.directions,
                         options.seed};
  if (graph.node_dtype() != DType::f64)
    settings.tolerance = is_half(graph.node_dtype()) ? 2e-2 : 1e-5;
  if (graph.callback_dtype() != DType::f64) {
    const bool is_single = graph.callback_dtype() == DType::f32;
    settings.tolerance = std::max(settings.tolerance, is_single ? 1e-3 : 5e-2);
    settings.step = is_single ? 4e-3 : 0.1;
    settings.rounding = is_single ? 2.4e-7 : 4e-3;
  }
  settings.tolerance = options.tolerance.value_or(settings.tolerance);
  settings.step = options.step.value_or(settings.step);
  return settings;
}

std::string both_values(const GradientMismatch& mismatch, const std::string& of,
                        const std::string& by, const char* source) {
  const auto element = [](const std::string& name, const std::optional<Extents>& index) {
    if (!index) return fmt::format("(a random mix of {})", name);
    return index->empty() ? name : name + index_text(*index);
  };
  return fmt::format("d {} / d {} is {:.7g} by {}, but {:.7g} by finite differences",
                     element(of, mismatch.of_element), element(by, mismatch.by_element),
                     mismatch.analytic, source, mismatch.numeric);
}

std::string culprit_text(const std::optional<WrongRule>& rule) {
  if (!rule) {
    return "No single op's rule is at fault. Kinks that cancel give this, as in relu(x) - relu(-x) "
           "at 0, and so do small errors that add up.";
  }
  const GradientMismatch& culprit = rule->mismatch;
  const Nodes& inputs = detail::producer_of(culprit.of).inputs();
  const auto is_by = [&](const Node& input) { return input.is(culprit.by); };
  const auto input = std::ranges::find_if(inputs, is_by) - inputs.begin();
  std::string place;
  for (const std::string& step : rule->steps) place += "\n  in " + printable(step);
  return fmt::format("The first op whose own rule is wrong is {}:\n  {}\n  input {} is {}{}",
                     printable(to_string(culprit.of)),
                     both_values(culprit, "output", fmt::format("input{}", input), "its rule"),
                     input, printable(to_string(culprit.by)), place);
}

class Checker {
 public:
  Checker(WideGraph& graph, const Nodes& xs, const GradientCheckOptions& options,
          SourceLocation location)
      : graph_(graph), xs_(xs), options_(options), location_(location) {}

  GradientCheck run(Node y) {
    for (result_.order = 1;; ++result_.order) {
      const Tensor value = graph_.evaluate({y})[0];
      const ProbeSettings settings = settings_for(graph_, options_);
      result_.tolerance = settings.tolerance;
      const Tensor mix = Tensor::of(value.shape(), random_weights(value.size(), options_.seed));
      const Nodes slopes =
          Backward({y}, xs_).pull({constant(mix.astype(y.dtype()), location_)}, location_);
      if (!is_finite({y}, "y") || !is_finite(slopes, "A derivative")) return result_;
      for (size_t index = 0; index < xs_.size(); ++index) {
        if (!agrees(y, index, settings)) return result_;
      }
      if (result_.order == options_.order) break;
      y = joined(slopes);
    }
    result_.ok = true;
    result_.report = fmt::format(
        "The derivatives to order {} agree with finite differences within {:g}: {} compared, {} of "
        "them next to a kink, and {} skipped.",
        result_.order, result_.tolerance, result_.compared, result_.moved, result_.skipped);
    return result_;
  }

 private:
  bool is_finite(const Nodes& nodes, const char* what) {
    const auto has_fault = [](const Tensor& value) {
      return !std::ranges::all_of(value.data<double>(), [](double x) { return std::isfinite(x); });
    };
    if (std::ranges::none_of(graph_.evaluate(nodes), has_fault)) return true;
    result_.report = fmt::format("{} is not finite at order {}.", what, result_.order);
    try {
      graph_.require_finite(nodes);
    } catch (const Error& error) {
      result_.report += fmt::format("\n{}", error.what());
    }
    return false;
  }

  bool agrees(const Node& y, size_t index, const ProbeSettings& settings) {
    const Node& x = xs_[index];
    const std::string name = leaf_info(x) != nullptr ? fmt::format("'{}'", printable(name_of(x)))
                                                     : fmt::format("xs[{}]", index);
    DerivativeProbe probe(graph_, y, x, settings);
    const bool differs = probe.finds_mismatch();
    result_.compared += probe.compared;
    result_.moved += probe.moved;
    result_.skipped += probe.skipped;
    if (differs) {
      result_.mismatch = probe.mismatch();
      const std::optional<WrongRule> rule = find_culprit(graph_, y, x, settings);
      if (rule) result_.culprit = rule->mismatch;
      const std::string of =
          result_.order == 1 ? "y" : fmt::format("derivatives{}", result_.order - 1);
      result_.report =
          fmt::format("A derivative of order {} is wrong, at the tolerance {:g}:\n  {}\n{}",
                      result_.order, settings.tolerance,
                      both_values(*result_.mismatch, of, name, "the rules"), culprit_text(rule));
      return false;
    }
    if (probe.compared > 0 || probe.skipped == 0) return true;
    result_.report = fmt::format(
        "Nothing could be compared for {} at order {}: no step gave a steady difference. y may be "
        "too rough or undefined around these values; try others, or another `step`.",
        name, result_.order);
    return false;
  }

  // The next order is the first one of all these derivatives, end to end.
  Node joined(const Nodes& slopes) const {
    return call("check_gradients", location_, [&] {
      Nodes parts;
      for (const Node& slope : slopes) parts.push_back(flatten(cast(slope, DType::f64)));
      return concat(parts, 0);
    });
  }

  WideGraph& graph_;
  const Nodes& xs_;
  const GradientCheckOptions& options_;
  SourceLocation location_;
  GradientCheck result_;
};

}  // namespace

GradientCheck check_gradients(const Operand& y, const std::vector<Node>& xs, const Feeds& feeds,
                              const GradientCheckOptions& options) {
  const Signature signature = call("check_gradients", y.location, [&] {
    require_valid(options);
    if (xs.empty()) fail("xs is empty, so there is nothing to check");
    require_differentiable(y, xs);
    Nodes needed = xs;
    needed.push_back(y);
    return signature_for(feeds, needed);
  });
  const Executor fresh({.threads = 1, .seed = options.seed});
  WideGraph graph(signature, feeds, options.executor != nullptr ? *options.executor : fresh);
  return Checker(graph, xs, options, y.location).run(y);
}

std::ostream& operator<<(std::ostream& out, const GradientCheck& check) {
  return out << check.report;
}

}  // namespace weft
