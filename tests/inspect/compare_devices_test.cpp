#include "support/lambda_op.h"

namespace weft {
namespace {

// Stands for an op that a device gets wrong. The reference and the device take turns.
Node off_in_every_second_call(const Node& x, float error) {
  const auto calls = std::make_shared<int>(0);
  return on_host(x, [=](std::span<const Tensor> inputs, Tensor& output) {
    std::ranges::copy(inputs[0].bytes(), output.bytes().begin());
    output.data<float>()[1] += (*calls)++ % 2 == 1 ? error : 0;
  });
}

TEST(CompareDevices, AgreesOnATrainingGraphWithTheExecutorsWeightsAndDraws) {
  const Node x = placeholder("x", {Dim::dynamic(), 4, 3});
  const Node loss = reduce_sum(square(dropout(nn::Lstm("rnn", 3, 5)(x).h)));
  const Node wrong = off_in_every_second_call(loss + given({0, 0}), 1e3);
  const Feeds feeds{{x, random_tensor({6, 4, 3}, 1)}};
  const Executor executor({.seed = 7});
  Nodes outputs = gradients(loss, trainable_variables(loss));
  const DeviceComparison same =
      compare_devices(executor, Device::cpu(), outputs, feeds, {.tolerance = 0});
  EXPECT_TRUE(same) << same;
  outputs.push_back(wrong);
  EXPECT_TRUE(compare_devices(executor, Device::cpu(), outputs, feeds).culprit.is(wrong));
}

TEST(CompareDevices, NamesTheFirstOpThatDiffersBeyondTheTolerance) {
  const Node slightly = off_in_every_second_call(exp(given({0, 1, 2})), 1e-5F);
  const Node wrong = off_in_every_second_call(2 * slightly, 0.5);
  const Node y = reduce_sum(square(wrong));
  const DeviceComparison comparison = compare_devices(Executor(), Device::cpu(), {y});
  EXPECT_FALSE(comparison);
  EXPECT_TRUE(comparison.culprit.is(wrong));
  EXPECT_THAT(comparison.text,
              testing::ContainsRegex("the first op that differs is Mine.*1 of 3 elements"));
  EXPECT_TRUE(compare_devices(Executor(), Device::cpu(), {y}, {}, {.tolerance = 1e-7})
                  .culprit.is(slightly));
  EXPECT_ERROR(compare_devices(Executor(), Device::cpu(), {y}, {}, {.tolerance = -1}),
               "compare_devices: the tolerance is -1");
}

TEST(CompareDevices, SaysSoIfOnlyThePlanOfTheOutputsDiffers) {
  const Node y = on_host(given({1}), [calls = std::make_shared<int>(0)](auto, Tensor& output) {
    output.data<float>()[0] = ++*calls == 2 ? 2 : 1;
  });
  const DeviceComparison comparison = compare_devices(Executor(), Device::cpu(), {y});
  EXPECT_FALSE(comparison || comparison.culprit.has_value());
  EXPECT_THAT(comparison.text,
              testing::HasSubstr("output 0 differs, but not when every value is kept"));
}

}  // namespace
}  // namespace weft
