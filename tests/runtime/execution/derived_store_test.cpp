#include "support/helpers.h"

namespace weft {
namespace {

class DerivedWeights : public testing::Test {
 protected:
  static constexpr int64_t kWeightBytes = 4L * 128 * 128;

  static Node weight_named(const char* name) { return variable(name, {128, 128}, init::ones()); }
  static double first_of(const Function& f, int64_t rows = 40) {
    return f({Tensor::full({rows, 128}, 1)})[0].data<float>()[0];
  }

  const Node x_ = placeholder("x", {Dim::dynamic(), 128});
  const Node w_ = weight_named("w");
  const Node y_ = matmul(x_, 2 * w_);
};

TEST_F(DerivedWeights, FollowEveryKindOfWrite) {
  Executor executor;
  const Function f = executor.compile({x_}, {y_});
  EXPECT_EQ(first_of(f), 256);
  EXPECT_EQ(f.stats().kernels, 1);
  EXPECT_EQ(f.stats().derived_bytes, kWeightBytes);
  const State saved = executor.state();

  executor.set(w_, Tensor::full({128, 128}, 2));
  EXPECT_EQ(first_of(f), 512);
  executor.compile({}, {}, {{w_, w_ + 1}})();
  EXPECT_EQ(first_of(f), 768);
  const State published = executor.weights({y_});
  executor.restore(saved);
  EXPECT_EQ(first_of(f), 256);
  executor.load_weights({y_}, published);
  EXPECT_EQ(first_of(f), 768);
}

TEST_F(DerivedWeights, AreSharedByPlansAndFunctionsWithinTheBudget) {
  Executor executor({.derived_budget = kWeightBytes * 3 / 2});
  Function f = executor.compile({x_}, {y_});
  Function same_weight = executor.compile({x_}, {y_ + 1});
  for (const int64_t rows : {40, 50}) {
    EXPECT_EQ(first_of(f, rows), 256);
    EXPECT_EQ(first_of(same_weight, rows), 257);
    EXPECT_EQ(f.stats().derived_bytes, kWeightBytes);
    EXPECT_EQ(same_weight.stats().derived_bytes, kWeightBytes);
  }
  const Function other = executor.compile({x_}, {matmul(x_, 2 * weight_named("other"))});
  EXPECT_EQ(first_of(other), 256);
  EXPECT_EQ(other.stats().derived_bytes, 0);

  f = same_weight = {};
  EXPECT_EQ(first_of(other, 50), 256);
  EXPECT_EQ(other.stats().derived_bytes, kWeightBytes);
}

TEST_F(DerivedWeights, AreNotSharedBetweenDifferentWork) {
  Executor executor;
  const auto scaled_by = [&](double factor) {
    Tensor factors = Tensor::full({128, 128}, 1);
    factors.data<float>()[127L * 128] = static_cast<float>(factor);
    return executor.compile({x_}, {matmul(x_, constant(factors) * w_)});
  };
  const std::vector functions{scaled_by(2), scaled_by(3), executor.compile({x_}, {y_}),
                              executor.compile({x_}, {matmul(x_, 3 * w_)})};
  Values results;
  for (const Function& f : functions) results.push_back(first_of(f));
  EXPECT_EQ(results, (Values{129, 130, 256, 384}));
}

TEST_F(DerivedWeights, ChangeNoBitsAndAreOffUnderAMemoryBudget) {
  const Node images = placeholder("images", {2, 32, 12, 12});
  nn::Pass pass{.training = false};
  const Node features = nn::BatchNorm("norm", 80)(nn::Conv2d("conv", 32, 80, 3)(images), pass);
  const Node y = nn::Linear("fc", 100, 700)(flatten(relu(features), 2));
  const Tensor feed = random_tensor(images.shape(), 1);
  const Function keeping = Executor().compile({images}, {y});
  const Tensor expected = keeping({feed})[0];
  EXPECT_GT(keeping.stats().derived_bytes, 0);
  for (const ExecutorOptions& options :
       {ExecutorOptions{.derived_budget = 0}, {.memory_budget = 1 << 30}}) {
    const Function f = Executor(options).compile({images}, {y});
    EXPECT_TRUE(has_same_bits(f({feed})[0], expected));
    EXPECT_EQ(f.stats().derived_bytes, 0);
  }
  EXPECT_ERROR(Executor({.derived_budget = -1}), "derived_budget is -1");
}

TEST_F(DerivedWeights, AreShownInThePlan) {
  EXPECT_THAT(Executor().compile({x_}, {y_}).describe_plan({Tensor::full({40, 128}, 1)}),
              testing::AllOf(testing::StartsWith("once, and when its variables have changed:"),
                             testing::HasSubstr("  |   'derived0'[16384] = pack("),
                             testing::HasSubstr("product('x'[40, 128], 'derived0'[128, 128])")));
}

}  // namespace
}  // namespace weft
