#include <weft/nn/schedules.h>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Schedule, EachHasItsKnownRates) {
  const Node taken = arange(8);
  EXPECT_TRUE(gives(schedule::constant(3)(taken), Values(8, 3)));
  EXPECT_TRUE(gives(schedule::step(8, 3, 0.5)(taken), {8, 8, 8, 4, 4, 4, 2, 2}, 1e-15));
  EXPECT_TRUE(gives(schedule::exponential(64, 0.5)(taken), {64, 32, 16, 8, 4, 2, 1, 0.5}, 1e-15));
  EXPECT_TRUE(gives(schedule::warmup_cosine(4, 2, 5)(taken), {0, 2, 4, 3, 1, 0, 0, 0}, 1e-15));
  EXPECT_TRUE(gives(schedule::warmup_cosine(4, 0, 2)(taken), {4, 2, 0, 0, 0, 0, 0, 0}, 1e-15));
  const Schedule raised = schedule::warmup_cosine(5, 2, 5, {.initial_rate = 2, .final_rate = 1});
  EXPECT_TRUE(gives(raised(taken), {2, 3.5, 5, 4, 2, 1, 1, 1}, 1e-15));
}

TEST(Schedule, StartsAtZeroAndGoesOnAfterARestore) {
  const Node w = variable("w", Tensor::zeros({}));
  const Updates updates = Sgd({.learning_rate = schedule::exponential(1, 10)}).minimize(-w);
  Executor first;
  const Function step = first.compile({}, {}, updates);
  step();
  step();
  EXPECT_EQ(first.get(w).item<double>(), 11);
  Executor second;
  second.restore(first.state());
  second.compile({}, {}, updates)();
  EXPECT_EQ(second.get(w).item<double>(), 111);
}

TEST(Schedule, BadArgumentsAreErrors) {
  EXPECT_ERROR(schedule::constant(-1), "constant: the rate cannot be -1, at schedules_test.cpp:");
  EXPECT_ERROR(schedule::step(1, 0), "step_size must be at least 1, not 0");
  EXPECT_ERROR(schedule::exponential(1, kNan), "schedule::exponential: gamma cannot be nan");
  EXPECT_ERROR(schedule::warmup_cosine(1, 5, 5), "less than total_steps, 5");
  EXPECT_ERROR(schedule::warmup_cosine(1, 1, 5, {.final_rate = -1}), "final_rate cannot be -1");
}

}  // namespace
}  // namespace weft
