#include "support/random_graph_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <stdexcept>

namespace weft {
namespace {

// Of the largest element. Half types add in f32, so they differ only where a rounding tips over.
double tolerance_for(DType narrowest) { return narrowest == DType::f64 ? 1e-11 : 1e-5; }

// The largest difference, relative to 1 + the largest finite element of `expected`.
double distance(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    throw std::logic_error("a result has another type");
  }
  if (std::ranges::equal(actual.bytes(), expected.bytes())) return 0;
  const Values got = actual.to_vector<double>();
  const Values wanted = expected.to_vector<double>();
  double largest = 0;
  double difference = 0;
  for (size_t index = 0; index < got.size(); ++index) {
    const double a = got[index];
    const double b = wanted[index];
    if (std::isfinite(b)) largest = std::max(largest, std::abs(b));
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    difference = std::isnan(a - b) ? kInf : std::max(difference, std::abs(a - b));
  }
  return difference / (1 + largest);
}

// A compiled step that always starts from the variables' first values.
class Trial {
 public:
  Trial(const RandomGraph& graph, const RandomStep& step, const ExecutorOptions& options)
      : graph_(graph),
        step_(step),
        executor_(options),
        function_(executor_.compile(step.inputs, step.outputs, step.updates)) {
    for (const RandomGraph::Leaf& leaf : graph.leaves) {
      leaves_.push_back(leaf.feed ? step.feeds[*leaf.feed] : executor_.get(leaf.exact));
    }
    start_ = executor_.state();
  }

  /// The outputs and the variables by name, with each float leaf moved by `length * directions`.
  State run(const Tensors& directions = {}, double length = 0) {
    executor_.restore(start_);
    Tensors feeds = step_.feeds;
    for (size_t index = 0; index < directions.size(); ++index) {
      Tensor moved = leaves_[index].astype(DType::f64);
      const double* direction = directions[index].data<double>().data();
      for (double& value : moved.data<double>()) value += length * *direction++;
      moved = moved.astype(leaves_[index].dtype());
      const RandomGraph::Leaf& leaf = graph_.leaves[index];
      if (leaf.feed) feeds[*leaf.feed] = moved;
      if (!leaf.feed) executor_.set(leaf.exact, moved);
    }
    const Tensors outputs = function_(feeds);
    State results = executor_.state();
    for (size_t slot = 0; slot < outputs.size(); ++slot) results[output(slot)] = outputs[slot];
    return results;
  }

  /// Whether an index far out of range in this feed fails the step. Throws if it leaves a trace.
  bool refuses_bad_index(size_t feed) {
    executor_.restore(start_);
    Tensors feeds = step_.feeds;
    feeds[feed] = Tensor::full(feeds[feed].shape(), 1'000'000, feeds[feed].dtype());
    try {
      function_(feeds);
      return false;  // No result needs it.
    } catch (const Error&) {
      require_same_bits(executor_.state(), start_, "a failed step changed");
      return true;
    }
  }

  Tensors random_directions(uint64_t seed) const {
    Tensors directions;
    for (const Tensor& leaf : leaves_) {
      directions.push_back(random_tensor(leaf.shape(), seed * 100 + directions.size(), DType::f64));
    }
    return directions;
  }

  static std::string output(size_t slot) { return fmt::format("output {}", slot); }

  static void require_same_bits(const State& actual, const State& expected, const char* fault) {
    for (const auto& [name, value] : expected) {
      if (std::ranges::equal(actual.at(name).bytes(), value.bytes())) continue;
      throw std::logic_error(fmt::format("{} {}", fault, name));
    }
  }

 private:
  const RandomGraph& graph_;
  const RandomStep& step_;
  Executor executor_;
  Function function_;
  Tensors leaves_;
  State start_;
};

void check_bounds(const RandomGraph& graph) {
  for (size_t index = 0; index < graph.exact.values.size(); ++index) {
    const Node& exact = graph.exact.values[index];
    const Shape& bounds = graph.vague.values[index].shape();
    if (bounds.contains(exact.shape())) continue;
    throw std::logic_error(fmt::format("{} has the shape {}, outside {}", exact.op().name(),
                                       to_string(exact.shape()), to_string(bounds)));
  }
}

State run_plainly(const RandomGraph& graph) {
  const ExecutorOptions plain{
      .threads = 1, .lazy_reshape = false, .reuse_buffers = false, .fuse = false};
  return Trial(graph, graph.exact, plain).run();
}

// The plans add in different orders. A tie, a rounding to a half type or a steep function can make
// any difference of that, but then the plain plan is as sensitive to the last bits of its values.
void check_agreement(const RandomGraph& graph, const State& optimised, uint64_t seed,
                     RandomGraphOptions kind, RandomGraphTally& tally) {
  constexpr size_t kJitters = 16;
  std::vector<State> jittered;
  for (const auto& [name, expected] : run_plainly(graph)) {
    const double error = distance(optimised.at(name), expected);
    double allowed = tolerance_for(graph.narrowest);
    for (size_t index = 0; error > allowed && index < kJitters; ++index) {
      if (index == jittered.size()) {
        kind.jitter = 1 + index;
        jittered.push_back(run_plainly(random_graph(seed, kind)));
      }
      allowed = std::max(allowed, 4 * distance(jittered[index].at(name), expected));
    }
    if (error <= allowed) continue;
    throw std::logic_error(
        fmt::format("{} is off by {}, where {} is allowed", name, error, allowed));
  }
  if (jittered.empty()) return;
  ++(kind.transforms && is_half(graph.narrowest) ? tally.rounded_elsewhere : tally.ill_conditioned);
}

// The least budget that the step takes makes it compute as much again as it can.
State run_in_least_budget(const RandomGraph& graph, ExecutorOptions options) {
  options.memory_budget = 1;
  try {
    return Trial(graph, graph.vague, options).run();  // It needs no arena.
  } catch (const Error& error) {
    const std::string message = error.what();
    if (message.find("memory_budget") == std::string::npos) throw;
    options.memory_budget = std::stoll(message.substr(message.rfind(' ')));
  }
  return Trial(graph, graph.vague, options).run();
}

// Along one random direction of all leaves. A slope that disagrees is a fault unless the
// differences disagree among themselves: between the two sides, or between steps.
void check_gradients(Trial& trial, const State& results, uint64_t seed, RandomGraphTally& tally) {
  constexpr double kTolerance = 1e-6;
  const Tensors directions = trial.random_directions(seed);
  double analytic = 0;
  double squares = 0;
  for (size_t index = 0; index < directions.size(); ++index) {
    const double* direction = directions[index].data<double>().data();
    for (const double slope : results.at(Trial::output(1 + index)).data<double>()) {
      analytic += slope * *direction++;
      squares += slope * slope;
    }
  }
  const auto loss_of = [](const State& state) { return state.at(Trial::output(0)).item<double>(); };
  const double loss = loss_of(results);
  const double scale = 1 + (std::isfinite(squares) ? std::sqrt(squares) : 0);
  std::optional<double> steady;
  double previous = kNan;
  for (const double step : {1e-5, 1e-6, 1e-7, 1e-8}) {
    const double ahead = (loss_of(trial.run(directions, step)) - loss) / step;
    const double behind = (loss - loss_of(trial.run(directions, -step))) / step;
    const double numeric = (ahead + behind) / 2;
    if (std::abs(numeric - analytic) <= kTolerance * scale) {
      ++tally.differences_agreed;
      return;
    }
    // Not by `scale`, beside which the noise of a function that no step resolves would look steady.
    const double size = 1 + std::abs(numeric);
    const bool is_smooth = std::abs(ahead - behind) <= 1e-3 * size;
    const bool repeats = std::abs(numeric - previous) <= kTolerance * std::min(size, scale) / 4;
    if (is_smooth && repeats) steady = numeric;
    previous = numeric;
  }
  if (steady) {
    throw std::logic_error(
        fmt::format("the slope is {}, but {} by finite differences", analytic, *steady));
  }
  ++tally.differences_unsteady;
}

}  // namespace

std::string check_random_graph(uint64_t seed, RandomGraphTally& tally,
                               const RandomGraphOptions& kind) {
  RandomGraph graph;
  // Mostly with every optimisation, and else with some.
  ExecutorOptions options = all_options()[seed % 4 == 0 ? seed / 4 % 7 : 0];
  options.threads = static_cast<int>(1 + seed % 3);
  try {
    graph = random_graph(seed, kind);
    ++tally.graphs;
    for (const std::string& rule : graph.rules) ++tally.uses_of_rules[rule];
    check_bounds(graph);

    Trial trial(graph, graph.vague, options);
    const State results = trial.run();
    check_agreement(graph, results, seed, kind, tally);
    if (seed % 5 == 0) {
      const State thrifty = run_in_least_budget(graph, options);
      // A budget changes the blocks of a loop, and so the order of its sums over the steps.
      if (kind.transforms) check_agreement(graph, thrifty, seed, kind, tally);
      if (!kind.transforms) Trial::require_same_bits(thrifty, results, "a budget changed");
    }
    if (!graph.index_feeds.empty()) {
      if (trial.refuses_bad_index(graph.index_feeds.back())) ++tally.failed_steps;
      Trial::require_same_bits(trial.run(), results, "a second run changed");
    }
    if (graph.narrowest == DType::f64 && graph.has_true_gradients) {
      check_gradients(trial, results, seed, tally);
    }
    return "";
  } catch (const std::exception& fault) {
    return fmt::format("seed {}{}: {} (rules: {}; down to {}; {})", seed,
                       kind.transforms ? " with transforms" : "", fault.what(),
                       fmt::join(graph.rules, ", "), to_string(graph.narrowest), describe(options));
  }
}

}  // namespace weft
