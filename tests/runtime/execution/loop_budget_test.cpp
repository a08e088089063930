#include "support/lambda_op.h"
#include "support/unrolled.h"

namespace weft {
namespace {

struct Arenas {
  int64_t unlimited;
  int64_t least;
};

// Expects the same values from the smallest plan as from the fastest.
Arenas expect_same_in_least_memory(const Nodes& outputs) {
  const auto compiled = [&](int64_t budget) {
    return Executor({.threads = 1, .memory_budget = budget}).compile({}, outputs);
  };
  const std::string error = error_of([&] { compiled(1)(); });
  EXPECT_THAT(error, testing::HasSubstr("the least that it fits in is "));
  const int64_t least = std::stoll(error.substr(error.rfind(' ')));
  const Function fastest = compiled(0);
  const Function smallest = compiled(least);
  const Tensors expected = fastest();
  const Tensors actual = smallest();
  for (size_t index = 0; index < outputs.size(); ++index)
    EXPECT_TRUE(is_near(actual[index], expected[index], 1e-11)) << "in result " << index;
  EXPECT_EQ(smallest.stats().arena_bytes, least);
  return {fastest.stats().arena_bytes, least};
}

class ALoopOnABudget : public testing::Test {
 protected:
  Node step(const Node& h, const Node& x) const { return tanh(0.2 * matmul(h, weight) + x); }

  Node last_of(const Node& xs, bool reverse = false) const {
    const auto body = [&](const Nodes& carry, const Nodes& x) {
      return ScanResult{{step(carry[0], x[0])}};
    };
    return scan(body, {start}, {xs}, {.reverse = reverse}).carry[0];
  }

  Node after_steps(const Node& count, int64_t max_steps) const {
    const auto goes_on = [&](const Nodes& state) { return state[1] < count; };
    const auto body = [&](const Nodes& state) {
      return Nodes{step(state[0], sin(state[1])), state[1] + 1};
    };
    return while_loop(goes_on, body, {start, zeros_like(count)}, {.max_steps = max_steps})[0];
  }

  Nodes gradients_of(const Node& y, Nodes xs = {}) const {
    xs.insert(xs.end(), {weight, start});
    return gradients(reduce_sum(sin(y)), xs);
  }

  Node weight = given_f64({8, 8}, 1);
  Node start = given_f64({64, 8}, 2);
};

TEST_F(ALoopOnABudget, KeepsCheckpointsInPlaceOfEveryStep) {
  const int64_t state_bytes = start.shape().element_count().value() * 8;
  // A prime length leaves steps over after the last block.
  for (const int64_t steps : {400, 401}) {
    for (const bool reverse : {false, true}) {
      const Node xs = given_f64({steps, 8}, 3);
      const Arenas arenas = expect_same_in_least_memory(gradients_of(last_of(xs, reverse), {xs}));
      EXPECT_GT(arenas.unlimited, steps * state_bytes);
      EXPECT_LT(arenas.least, steps * state_bytes / 3);
    }
  }
}

TEST_F(ALoopOnABudget, GivesItsStacksAndSecondDerivatives) {
  const Node xs = given_f64({67, 8}, 3);
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    const Node h = step(carry[0], x[0]);
    return ScanResult{{h}, {reduce_sum(h, 0)}};
  };
  const Node sums = scan(body, {start}, {xs}).stacked[0];
  const Node slope = gradients_of(sums)[0];
  const Node curvature = gradients(reduce_sum(square(slope)), {xs})[0];
  const Arenas arenas = expect_same_in_least_memory({sums, slope, curvature});
  // The gradients at the histories are still kept for each step.
  EXPECT_LT(arenas.least, arenas.unlimited * 2 / 3);
}

TEST_F(ALoopOnABudget, RepeatsTheSameDraws) {
  nn::Pass pass{.training = true};
  const nn::Dropout dropout("dropout", 0.25);
  const auto body = [&](const Nodes& carry, const Nodes& /*x*/) {
    return ScanResult{{step(dropout(carry[0], pass), start)}};
  };
  const Node last = scan(body, {start}, {}, {.length = 70}).carry[0];
  const Arenas arenas = expect_same_in_least_memory(gradients_of(last));
  EXPECT_LT(arenas.least, arenas.unlimited / 2);
}

TEST_F(ALoopOnABudget, MayStopInAnyBlock) {
  for (const double count : {0, 7, 30, 209, 211}) {
    const Node last = after_steps(given(Tensor::full({}, count, DType::f64)), 211);
    const Arenas arenas = expect_same_in_least_memory(gradients_of(last));
    EXPECT_LT(arenas.least, arenas.unlimited / 2);
  }
}

TEST_F(ALoopOnABudget, KeepsCheckpointsUnderVmapToo) {
  const auto scans = [&](const Nodes& row) { return gradients_of(last_of(row[0])); };
  const Arenas of_scans = expect_same_in_least_memory(vmap(scans, {given_f64({3, 150, 8}, 3)}));
  EXPECT_LT(of_scans.least, of_scans.unlimited / 6);

  const auto loops = [&](const Nodes& row) { return gradients_of(after_steps(row[0], 150)); };
  const Node counts = given(Tensor::of<double>({3}, {40, 0, 149}));
  const Arenas of_loops = expect_same_in_least_memory(vmap(loops, {counts}));
  EXPECT_LT(of_loops.least, of_loops.unlimited / 6);
}

}  // namespace
}  // namespace weft
