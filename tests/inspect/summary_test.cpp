#include <weft/testing.h>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Inspect, AValueInBetweenAndItsGradientCanBeOutputsOfATrainingStep) {
  const Node w = variable("w", vector_of({1, 2}));
  const Node hidden = w * 3;
  const Node loss = reduce_sum(square(hidden));
  const Updates updates = Sgd({.learning_rate = 0.5}).minimize(loss);
  for (const ExecutorOptions& options : all_options()) {
    Executor executor(options);
    const Tensors seen = executor.compile({}, {hidden, gradients(loss, {hidden})[0]}, updates)();
    EXPECT_THAT(seen[0], TensorNear(vector_of({3, 6}), 0));
    EXPECT_THAT(seen[1], TensorNear(vector_of({6, 12}), 0));
    EXPECT_THAT(executor.get(w), TensorNear(vector_of({-8, -16}), 0));
  }
}

TEST(GradientSummary, HasARowForEachTrainableVariableAtItsCurrentValue) {
  const Node x = placeholder("x", {6});
  const Node w = variable("w", Tensor::zeros({6}));
  const Node frozen = variable("frozen", vector_of({1}), {.trainable = false});
  Executor executor({.check_finite = CheckFinite::results});
  executor.set(w, Tensor::full({6}, 0.5));
  const GradientSummary summary = summarize_gradients(executor, reduce_sum(w * w * x * frozen),
                                                      {{x, vector_of({3, -4, 0, kNan, kInf, 0})}});
  EXPECT_EQ(summary.table(),
            "variable  shape       norm        min        max   zeros     NaN     inf\n"
            "w         (6)            5         -4          3   33.3%       1       1\n");
  EXPECT_ERROR(summarize_gradients(executor, reduce_sum(w * x)), "the placeholder 'x' is needed");
}

TEST(GradientSummary, EscapesControlCharactersInNames) {
  const Node w = variable("a\n\x1b[2J", vector_of({1}));
  EXPECT_EQ(summarize_gradients(Executor(), reduce_sum(w)).table(),
            "variable      shape       norm        min        max   zeros     NaN     inf\n"
            "a\\x0a\\x1b[2J  (1)            1          1          1    0.0%       0       0\n");
}

TEST(GradientSummary, SeesTheMaskOfTheNextStep) {
  const Node w = variable("w", Tensor::full({1000}, 1));
  const Node loss = reduce_sum(dropout(w, 0.5));
  Executor executor({.seed = 5});
  const Function step = executor.compile({}, {loss}, {{w, w + 0}});
  step();
  const double zero_share = summarize_gradients(executor, loss).rows.at(0).zero_share;
  EXPECT_DOUBLE_EQ(2000 * (1 - zero_share), step()[0].item<double>());
}

TEST(GradientSummary, CopesWithHugeAndWithNoElements) {
  EXPECT_DOUBLE_EQ(summarize("", vector_of({3e200, 4e200}, DType::f64)).norm, 5e200);
  const TensorSummary empty = summarize("", Tensor::zeros({0}));
  EXPECT_TRUE(empty.norm == 0 && empty.zero_share == 0 && std::isnan(empty.min));
}

}  // namespace
}  // namespace weft
