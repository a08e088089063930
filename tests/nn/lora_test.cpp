#include "support/helpers.h"

namespace weft {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Lora, StartsAsItsBaseAndMergesWhatItLearned) {
  const Node x = constant(random_tensor({16, 6}, 1));
  const nn::Linear base("fc", 6, 5, {.trainable = false});
  const nn::Lora lora(base, {.rank = 2});
  EXPECT_EQ(name_of(lora.a), "fc.lora_A.weight");
  const Node loss = reduce_mean(square(lora(x) - reduce_sum(x, 1, {.keepdims = true})));
  Executor executor;
  const Tensor weight = executor.get(base.weight);
  EXPECT_TRUE(is_near(executor.evaluate(lora(x)), executor.evaluate(base(x))));

  const Function step = executor.compile({}, {loss}, Adam({.learning_rate = 0.01}).minimize(loss));
  const double first = step()[0].item<double>();
  for (int round = 0; round < 100; ++round) step();
  EXPECT_LT(step()[0].item<double>(), first / 4);
  EXPECT_TRUE(has_same_bits(executor.get(base.weight), weight));

  const Tensor tuned = executor.evaluate(lora(x));
  executor.compile({}, {}, lora.merge())();
  EXPECT_TRUE(is_near(executor.evaluate(base(x)), tuned, 1e-6));
  EXPECT_TRUE(is_near(executor.evaluate(lora(x)), tuned, 1e-6));
  EXPECT_ERROR(nn::Lora(base, {.rank = 0}), "Lora: the rank cannot be 0");
}

TEST(Lora, SpendsNoGradientAndNoStateOnItsBase) {
  const nn::Lora lora(nn::Linear("fc", 60, 50, {.dtype = DType::bf16}), {.rank = 2});
  const Node loss = reduce_sum(square(lora(given(random_tensor({7, 60}, 1, DType::bf16)))));
  Executor executor;
  const std::string plan =
      executor.compile({}, {}, Adam().minimize(loss, lora.variables())).describe_plan();
  EXPECT_THAT(plan, Not(testing::ContainsRegex("product .(50, 60|60, 50)")));
  EXPECT_TRUE(executor.state().contains("adam.exp_avg.fc.lora_B.weight"));
  for (const auto& [name, value] : executor.state())
    EXPECT_THAT(name, Not(HasSubstr(".fc.weight")));
}

}  // namespace
}  // namespace weft
