// These need a GPU, and are skipped without one.
#include "cuda/comparison.h"

namespace weft {
namespace {

class Gpu : public testing::TestWithParam<Scenario> {
 protected:
  void SetUp() override {
    static const std::string kRefusal = error_of([] { Executor({.device = Device::cuda()}); });
    if (kRefusal.find("no GPU can be used") != std::string::npos) GTEST_SKIP() << kRefusal;
  }
};

TEST_P(Gpu, MatchesTheCpuAndRepeats) {
  const Tensors first = expect_same_as_on_the_cpu(GetParam(), Device::cuda());
  const Tensors second = GetParam().run({.device = Device::cuda()});
  for (size_t index = 0; index < first.size(); ++index)
    EXPECT_TRUE(has_same_bits(first[index], second[index]));
}

INSTANTIATE_TEST_SUITE_P(All, Gpu, testing::ValuesIn(all_scenarios()),
                         [](const auto& row) { return row.param.name; });

using GpuLimits = Gpu;

TEST_F(GpuLimits, RunningOutOfMemorySaysHowMuch) {
  Executor executor({.device = Device::cuda()});
  const Node huge = cumsum(broadcast_shape(given({1}), {int64_t{1} << 40}), 0);
  EXPECT_THAT(
      error_of([&] { executor.evaluate(reduce_max(huge)); }),
      testing::ContainsRegex("out of memory on GPU 0: [0-9]+ bytes were wanted, and [0-9]+ of"));
  EXPECT_EQ(executor.evaluate(given({1}) + 1).item<int>(), 2);
}

TEST_F(GpuLimits, IndicesGoBeyond32Bits) {
  const Node positions = arange((int64_t{1} << 32) + 5);
  EXPECT_EQ(
      Executor({.device = Device::cuda()}).evaluate(reduce_sum(positions % 2)).item<int64_t>(),
      (int64_t{1} << 31) + 2);
}

// Weft tries this once at one size, and cuBLASLt has other kernels for others.
TEST_F(GpuLimits, AReluInAnEpilogueKeepsANan) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::f16}) {
    for (const int64_t side : {8, 200, 2048}) {
      const Node nans = given(Tensor::full({side, side}, kNan, dtype));
      const Node y = relu(matmul(nans, nans) + given(Tensor::zeros({side}, dtype)));
      EXPECT_TRUE(Executor({.device = Device::cuda()}).evaluate(reduce_all(isnan(y))).item<bool>());
    }
  }
}

TEST_F(GpuLimits, Tf32IsUsedOnlyOnRequest) {
  const Node x = given(Tensor::full({512, 512}, 1 + 0x1p-13));
  const Node product = reduce_max(matmul(x, given(Tensor::full({512, 512}, 1))));
  EXPECT_EQ(Executor({.device = Device::cuda()}).evaluate(product).item<double>(), 512 + 0x1p-4);
  EXPECT_EQ(Executor({.device = Device::cuda(0, {.tf32 = true})}).evaluate(product).item<double>(),
            512);
}

}  // namespace
}  // namespace weft
