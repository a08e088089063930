#include <weft/runtime/cpu/arena_poison.h>

#include "support/lambda_op.h"
#include "support/random_graph_check.h"
#include "support/random_graph_choices.h"

namespace weft {
namespace {

RandomGraphTally check_seeds(uint64_t first, uint64_t count, const RandomGraphOptions& kind = {}) {
  RandomGraphTally tally;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    EXPECT_EQ(check_random_graph(seed, tally, kind), "");
  }
  // The checks may leave a graph undecided, but that must stay the exception.
  EXPECT_LE(tally.ill_conditioned, tally.graphs / 200);
  EXPECT_LE(tally.rounded_elsewhere, tally.graphs / 40);
  EXPECT_LE(tally.differences_unsteady, tally.graphs / 50);
  EXPECT_GE(tally.differences_agreed, tally.graphs / 2);
  EXPECT_GE(tally.failed_steps, tally.graphs / 10);
  return tally;
}

TEST(RandomGraphs, AFewPassEveryCheck) { check_seeds(0, 200); }

TEST(SlowRandomGraphs, ThousandsPassEveryCheckAndUseEveryRule) {
  RandomGraphTally tally = check_seeds(200, 3800);
  for (const Rule& rule : all_rules()) EXPECT_GE(tally.uses_of_rules[rule.name], 20) << rule.name;
}

TEST(RandomGraphs, AFewWithTransformsPassEveryCheck) { check_seeds(0, 200, {.transforms = true}); }

TEST(SlowRandomGraphs, ThousandsWithTransformsPassEveryCheck) {
  RandomGraphTally tally = check_seeds(200, 1800, {.transforms = true});
  for (const Rule& rule : transform_rules())
    EXPECT_GE(tally.uses_of_rules[rule.name], 200) << rule.name;
}

#ifdef WEFT_POISONS_ARENAS
TEST(ArenaDeathTest, ReadingABufferAfterItsLastKernelIsReported) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const float* kept = nullptr;
  const auto keep = [&](std::span<const Tensor> inputs, Tensor& output) {
    kept = inputs[0].data<float>().data();
    output = inputs[0].clone();
  };
  const auto read_late = [&](auto, Tensor& output) { output.data<float>()[0] = *kept; };
  const Node y = on_host(on_host(sin(given(Values{1})), keep), read_late);
  EXPECT_DEATH(Executor({.reuse_buffers = false}).evaluate(y), "use-after-poison");
}
#endif

}  // namespace
}  // namespace weft
