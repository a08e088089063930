// Gradients that a user replaces or stops, and their higher derivatives.
#include <weft/weft.h>

#include <cmath>

#include "check.h"

namespace released {
namespace {

Node slope_of(const Node& y, const Node& x) { return gradients(reduce_sum(y), {x})[0]; }

}  // namespace

void run_custom_gradient() {
  const Node x = variable("x", tensor_with({2}, {0.5, 2.25}));
  const Node w = variable("w", tensor_with({2}, {3, 4}));

  const Node rounded = custom_gradient(floor(x), {x}, [](const Node& g) { return std::vector{g}; });
  expect_values(rounded, {2}, {0, 2});
  expect_values(slope_of(w * rounded, x), {2}, {3, 4});

  // An empty node stands for zero, and nothing flows into the value.
  const GradientRule first_only = [x](const Node& g) { return std::vector{g * 3 * x * x, Node()}; };
  const Node cube = custom_gradient(x * x * x + w, {x, w}, first_only);
  expect_values(slope_of(cube, w), {2}, {0, 0});
  expect_values(slope_of(cube, x), {2}, {0.75, 15.1875});
  expect_values(slope_of(slope_of(cube, x), x), {2}, {3, 13.5});
  expect_values(slope_of(slope_of(slope_of(cube, x), x), x), {2}, {6, 6});
  expect_values(jvp(cube, {x}, {w}), {2}, {2.25, 60.75});
  expect_values(hessian(reduce_sum(cube), {x})[0][0], {2, 2}, {3, 0, 0, 13.5});
  CHECK(check_gradients(cube, {x}, {}, {.order = 3}));

  // The rule differs from the true derivative, which shows that each order follows it again.
  const GradientRuleWithOutput twice = [](const Node& g, const Node& y) {
    return std::vector{2 * g * y};
  };
  const Node grown = custom_gradient(exp(x), {x}, twice);
  expect_values(slope_of(grown, x), {2}, {2 * std::exp(0.5), 2 * std::exp(2.25)});
  expect_values(slope_of(slope_of(grown, x), x), {2}, {4 * std::exp(0.5), 4 * std::exp(2.25)});

  const Node right =
      custom_gradient(exp(x), {x}, [](const Node& g, const Node& y) { return std::vector{g * y}; });
  CHECK(check_gradients(right, {x}, {}, {.order = 2}));

  const Node held = x * stop_gradient(x);
  expect_values(held, {2}, {0.25, 5.0625});
  expect_values(slope_of(held, x), {2}, {0.5, 2.25});
  expect_values(slope_of(slope_of(held, x), x), {2}, {0, 0});

  const GradientRule misshapen = [](const Node& g) { return std::vector{concat({g, g})}; };
  CHECK_THROWS(slope_of(custom_gradient(x, {x}, misshapen), x));
}

}  // namespace released
