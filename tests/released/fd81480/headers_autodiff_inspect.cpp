// The headers of autodiff/ and inspect/.
#include <weft/autodiff/custom_gradient.h>
#include <weft/autodiff/derivatives.h>
#include <weft/autodiff/gradients.h>
#include <weft/inspect/check_gradients.h>
#include <weft/inspect/compare.h>
#include <weft/inspect/summary.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/reductions.h>

#include <limits>
#include <sstream>

#include "check.h"

namespace released {
namespace {

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

void gradient_checks() {
  const Node x = placeholder("x", {2});
  const Node w = variable("w", tensor_with({2}, {1, 1}));
  const Feeds feeds{{x, tensor_with({2}, {3, 4})}};
  const GradientCheck good = check_gradients(x * x * w, {x, w}, feeds, {.order = 2});
  CHECK(good && good.ok && good.order == 2 && good.compared > 0 && good.tolerance > 0);
  CHECK(good.moved == 0 && good.skipped == 0 && !good.mismatch && !good.culprit);
  CHECK(!good.report.empty() && mentions(printed(good), good.report.c_str()));

  // The derivative is 2 w, so this rule is right only where w is 1.
  const Node wrong = custom_gradient(w * w, {w}, [](const Node& g) { return std::vector{2 * g}; });
  CHECK(check_gradients(wrong, {w}));
  Executor executor;
  executor.compile({}, {wrong});
  executor.set(w, tensor_with({2}, {1, 3}));
  const GradientCheck bad = check_gradients(wrong, {w}, {},
                                            {.order = 1,
                                             .executor = &executor,
                                             .seed = 5,
                                             .tolerance = 1e-3,
                                             .step = 1e-4,
                                             .max_elementwise = 16,
                                             .directions = 4});
  CHECK(!bad && bad.order == 1 && is_near(bad.tolerance, 1e-3) && bad.mismatch && bad.culprit);
  const GradientMismatch whole = bad.mismatch.value_or(GradientMismatch{});
  const GradientMismatch rule = bad.culprit.value_or(GradientMismatch{});
  CHECK(whole.by.is(w) && whole.by_element == Extents{1});
  CHECK(rule.of.is(wrong) && rule.by.is(w) && rule.of_element == Extents{1});
  CHECK(is_near(rule.analytic, 2) && is_near(rule.numeric, 6));
  CHECK(!check_gradients(wrong, {w}, {}, GradientCheckOptions{1, &executor, 0, {}, {}, 1, 8}));
}

void differences() {
  const Tensor a = tensor_with({2}, {1, 100});
  const Tensor b = tensor_with({2}, {1, 101});
  CHECK(!describe_difference(a, a) && !describe_difference(a, b).value_or("").empty());
  CHECK(describe_difference(a, b, 0.5) && !describe_difference(a, b, 2));
  CHECK(!describe_difference(a, b, 0, 0.02) && describe_difference(a, a.astype(DType::f64)));
}

void summaries() {
  using Limits = std::numeric_limits<double>;
  const TensorSummary seen =
      summarize("seen", tensor_with({5}, {-3, 4, 0, Limits::quiet_NaN(), Limits::infinity()}));
  CHECK(seen.name == "seen" && seen.shape == Shape{5} && seen.nans == 1 && seen.infinities == 1);
  CHECK(is_near(seen.norm, 5) && is_near(seen.min, -3) && is_near(seen.max, 4) &&
        is_near(seen.zero_share, 0.2));

  const Node x = placeholder("x", {2});
  const Node loss = reduce_sum(x * variable("my_weight", tensor_with({2}, {1, 1})));
  const GradientSummary summary =
      summarize_gradients(Executor(), loss, {{x, tensor_with({2}, {5, 12})}});
  CHECK(summary.rows.size() == 1 && summary.rows.at(0).name == "my_weight" &&
        is_near(summary.rows.at(0).norm, 13));
  CHECK(mentions(summary.table(), "my_weight") && mentions(printed(summary), "my_weight"));
}

}  // namespace

void run_autodiff() {
  const Node x = node_with({2}, {1, 2});
  const Node s = node_with({}, {3});
  const Node v = node_with({2}, {1, 10});
  const Node y = s * x * x;
  const Node total = reduce_sum(y);
  const std::vector<Node> slopes = gradients(total, {x, s, v});
  expect_values(slopes.at(0), {2}, {6, 12});
  expect_values(slopes.at(1), {}, {5});
  expect_values(slopes.at(2), {2}, {0, 0});
  expect_values(vjp(y, {x}, v).at(0), {2}, {6, 120});
  expect_values(jvp(y, {x, s}, {v, s}), {2}, {9, 132});
  expect_values(hvp(total, {x}, {v}).at(0), {2}, {6, 60});
  expect_values(jacobian(y, {x, s}).at(1), {2}, {1, 4});
  for (const JacobianMode mode :
       {JacobianMode::fewest_passes, JacobianMode::forward, JacobianMode::reverse}) {
    expect_values(jacobian(v * total, {x}, {.mode = mode}).at(0), {2, 2}, {6, 12, 60, 120});
  }
  const std::vector<std::vector<Node>> blocks = hessian(total, {x, s});
  expect_values(blocks.at(0).at(0), {2, 2}, {6, 0, 0, 6});
  expect_values(blocks.at(0).at(1), {2}, {2, 4});
}

void run_inspect() {
  gradient_checks();
  differences();
  summaries();
}

}  // namespace released
