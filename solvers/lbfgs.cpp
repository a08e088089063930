// Under names of their own, the linker cannot mix these libraries with a program's copies, which
// may be other versions, or built for other vectors.
#define Eigen weft_eigen
#define LBFGSpp weft_lbfgspp
#define EIGEN_DONT_PARALLELIZE

#include <weft/autodiff/gradients.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/leaves.h>
#include <weft/graph/op.h>
#include <weft/solvers/lbfgs.h>

#include <LBFGS.h>

#include <cmath>
#include <limits>
#include <unordered_set>

namespace weft {

using namespace detail;

namespace {

using Point = Eigen::VectorXd;

constexpr double kNoLoss = std::numeric_limits<double>::infinity();

/// Ends a run of LBFGS++, whose own tests would not say how far it had come.
struct SearchIsOver {};

/// The loss as a function of all variables end to end. It keeps the best point, and counts.
class Objective {
 public:
  Objective(Executor& executor, const Operand& loss, const std::vector<Node>& variables,
            const Feeds& feeds, const LbfgsOptions& options)
      : executor_(executor), variables_(variables), options_(options) {
    std::vector<Node> inputs;
    for (const auto& [input, value] : feeds) {
      inputs.push_back(input);
      feeds_.push_back(value);
    }
    std::vector<Node> outputs = gradients(loss, variables);
    outputs.push_back(loss);
    function_ = executor.compile(inputs, outputs, {}, loss.location);

    std::vector<Tensor> values;
    values.reserve(variables.size());
    for (const Node& variable : variables) values.push_back(executor.get(variable));
    best_ = end_to_end(values);
    result.loss = evaluate(best_gradient_);
    if (!std::isfinite(result.loss) || !best_gradient_.allFinite()) {
      throw error_at(
          {"lbfgs", loss.location},
          fmt::format("at the start, the loss ({}) or its gradient is not finite", result.loss));
    }
    first_slope_ = slope();
    result.converged = first_slope_ <= options.gradient_tolerance;
  }

  double operator()(const Point& point, Point& gradient) {
    if (point == best_) {
      gradient = best_gradient_;
      return result.loss;
    }
    const double loss = loss_at(point, gradient);
    if (loss < result.loss) {
      result.loss = loss;
      best_ = point;
      best_gradient_ = gradient;
    }
    return loss;
  }

  void end_iteration(double loss_before) {
    ++result.iterations;
    result.converged = slope() <= options_.gradient_tolerance ||
                       loss_before - result.loss <= options_.loss_tolerance * std::abs(loss_before);
    if (is_over()) throw SearchIsOver{};
  }

  /// No step lowers the loss any more. If the gradient has all but gone, rounding is the cause.
  void end_without_progress(DType dtype) {
    const double precision = dtype == DType::f64 ? 0x1p-52 : 0x1p-23;
    result.converged = slope() <= 10 * std::sqrt(precision) * first_slope_;
  }

  bool is_over() const { return result.converged || result.iterations >= options_.max_iterations; }
  const Point& best() const { return best_; }

  void move_to(const Point& point) {
    const double* next = point.data();
    for (const Node& variable : variables_) {
      const std::span part(next, variable.shape().element_count().value());
      executor_.set(variable, Tensor::borrow(variable.shape(), part).astype(variable.dtype()));
      next += part.size();
    }
  }

  LbfgsResult result;

 private:
  static Point end_to_end(std::span<const Tensor> tensors) {
    std::vector<double> all;
    for (const Tensor& tensor : tensors) {
      const std::vector<double> part = tensor.to_vector<double>();
      all.insert(all.end(), part.begin(), part.end());
    }
    return Eigen::Map<const Point>(all.data(), std::ssize(all));
  }

  double slope() const { return best_gradient_.lpNorm<Eigen::Infinity>(); }

  double evaluate(Point& gradient) {
    ++result.evaluations;
    function_.run(feeds_, outputs_);
    gradient = end_to_end(std::span(outputs_).first(variables_.size()));
    return outputs_.back().item<double>();
  }

  // An infinite loss makes the line search take a shorter step.
  double loss_at(const Point& point, Point& gradient) {
    move_to(point);
    try {
      const double loss = evaluate(gradient);
      return std::isfinite(loss) && gradient.allFinite() ? loss : kNoLoss;
    } catch (const Error&) {
      return kNoLoss;
    }
  }

  Executor& executor_;
  const std::vector<Node>& variables_;
  const LbfgsOptions& options_;
  Function function_;
  std::vector<Tensor> feeds_;
  std::vector<Tensor> outputs_;
  Point best_;
  Point best_gradient_;
  double first_slope_ = 0;
};

struct LineSearchFailed {};

/// An iteration is one line search. The arguments of that differ between versions of LBFGS++.
template <class Scalar>
struct CountedSearch {
  template <class... Arguments>
  static void LineSearch(Objective& objective, Arguments&&... arguments) {
    const double loss_before = objective.result.loss;
    try {
      LBFGSpp::LineSearchBracketing<Scalar>::LineSearch(objective,
                                                        std::forward<Arguments>(arguments)...);
    } catch (const Error&) {
      throw;
    } catch (const std::runtime_error&) {
      throw LineSearchFailed{};
    } catch (const std::logic_error&) {
      throw LineSearchFailed{};
    }
    objective.end_iteration(loss_before);
  }
};

// After a line search has failed, it starts again from the best point, without the old curvature.
void descend(Objective& objective, const LbfgsOptions& options, DType dtype) {
  LBFGSpp::LBFGSParam<double> settings;
  settings.m =
      static_cast<int>(std::min(options.history, std::max<int64_t>(options.max_iterations, 1)));
  settings.epsilon = 0;
  settings.epsilon_rel = 0;
  settings.linesearch = LBFGSpp::LBFGS_LINESEARCH_BACKTRACKING_STRONG_WOLFE;
  settings.max_linesearch = 40;
  settings.min_step = std::numeric_limits<double>::min();
  settings.max_step = std::numeric_limits<double>::max();
  while (!objective.is_over()) {
    const double loss_before = objective.result.loss;
    try {
      Point point = objective.best();
      double loss = 0;
      LBFGSpp::LBFGSSolver<double, CountedSearch>(settings).minimize(objective, point, loss);
    } catch (const SearchIsOver&) {
      return;
    } catch (const LineSearchFailed&) {
      ++objective.result.iterations;
    }
    if (objective.result.loss == loss_before) return objective.end_without_progress(dtype);
  }
}

void check_lbfgs_arguments(const std::vector<Node>& variables, const LbfgsOptions& options) {
  constexpr int64_t kLongestHistory = 1000;
  if (variables.empty()) fail("there are no variables to change");
  std::unordered_set<Node> seen;
  for (const Node& variable : variables) {
    if (!is_variable(variable)) fail("expected a variable, not a {}", variable.op().name());
    if (!seen.insert(variable).second) fail("'{}' is given twice", name_of(variable));
  }
  if (options.max_iterations < 0) fail("max_iterations cannot be {}", options.max_iterations);
  if (options.history < 1 || options.history > kLongestHistory)
    fail("the history {} is not in [1, {}]", options.history, kLongestHistory);
  if (!(options.gradient_tolerance >= 0 && options.loss_tolerance >= 0)) {
    fail("the tolerances cannot be {} and {}", options.gradient_tolerance, options.loss_tolerance);
  }
}

}  // namespace

LbfgsResult lbfgs(Executor& executor, const Operand& loss, const std::vector<Node>& variables,
                  const Feeds& feeds, const LbfgsOptions& options) {
  call("lbfgs", loss.location, [&] { check_lbfgs_arguments(variables, options); });
  Objective objective(executor, loss, variables, feeds, options);
  try {
    descend(objective, options, loss.dtype());
  } catch (...) {
    objective.move_to(objective.best());
    throw;
  }
  objective.move_to(objective.best());
  return objective.result;
}

}  // namespace weft
