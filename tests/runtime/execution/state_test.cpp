#include "support/helpers.h"

namespace weft {
namespace {

TEST(State, FirstValuesDependOnTheSeedAndTheNameAlone) {
  const auto draw = [](uint64_t seed, const char* name) {
    Executor executor({.seed = seed});
    return executor.get(variable(name, {50}, init::normal()));
  };
  Executor busy({.seed = 1});
  busy.get(variable("earlier", {9}, init::normal()));
  EXPECT_TRUE(is_near(busy.get(variable("w", {50}, init::normal())), draw(1, "w")));
  EXPECT_FALSE(is_near(draw(1, "w"), draw(2, "w")));
  EXPECT_FALSE(is_near(draw(1, "w"), draw(1, "v")));
}

TEST(State, SetGetAndStateAreSnapshots) {
  const Node v = variable("v", Tensor::zeros({2}));
  const Node scratch = variable("scratch", Tensor::zeros({}), {.persistent = false});
  Executor executor;
  Tensor value = vector_of({1, 2});
  executor.set(v, value);
  value.data<float>()[0] = 9;
  const Function step = executor.compile({}, {scratch}, {{v, v + 1}});
  const State state = executor.state();
  const Tensor got = executor.get(v);
  step();
  ASSERT_EQ(state.size(), 1);
  EXPECT_TRUE(is_near(state.at("v"), vector_of({1, 2})));
  EXPECT_TRUE(is_near(got, vector_of({1, 2})));
  EXPECT_TRUE(is_near(executor.get(v), vector_of({2, 3})));
  EXPECT_ERROR(executor.set(v, counting({3})), "'v' is f32 (2) but was given f32 (3)");
  EXPECT_ERROR(executor.get(v + 1), "expected a variable");
}

TEST(State, RestoreReportsEveryMismatchAndChangesNothing) {
  const Node a = variable("a", vector_of({1}));
  const Node b = variable("b", vector_of({2}));
  const Node c = variable("c", vector_of({3}));
  Executor executor;
  const Function sum = executor.compile({}, {a + b + c});
  const State bad{{"a", vector_of({10})}, {"b", vector_of({1, 2})}, {"z", vector_of({0})}};
  for (const char* part : {"'b' is f32 (1) but was given f32 (2)", "missing 'c'", "extra 'z'"}) {
    EXPECT_ERROR(executor.restore(bad), part);
  }
  EXPECT_EQ(sum()[0].item<int>(), 6);
  executor.restore({{"a", vector_of({10})}, {"z", vector_of({0})}},
                   {.allow_missing = true, .allow_extra = true});
  EXPECT_EQ(sum()[0].item<int>(), 15);
  EXPECT_FALSE(executor.state().contains("z"));
}

TEST(State, RestoreBeforeCompileIsCheckedThere) {
  const Node a = variable("a", vector_of({1}));
  const Node b = variable("b", vector_of({2}));
  Executor executor;
  executor.restore({{"a", vector_of({10})}});
  EXPECT_ERROR(executor.compile({}, {a + b}), "missing 'b'");
  executor.restore({{"a", vector_of({10})}, {"b", counting({2})}});
  EXPECT_ERROR(executor.compile({}, {a + b}), "'b' is f32 (1)");
  executor.restore({{"a", vector_of({10})}, {"b", vector_of({20})}});
  EXPECT_EQ(executor.evaluate(a).item<int>(), 10);
  EXPECT_EQ(executor.state().size(), 2);
  EXPECT_EQ(executor.evaluate(a + b).item<int>(), 30);
}

}  // namespace
}  // namespace weft
