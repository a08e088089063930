#include "support/helpers.h"

namespace weft {
namespace {

// Of 40,000 draws, where four standard deviations are at most 0.01.
testing::AssertionResult has_shares(const CategoricalOptions& options, const Values& expected) {
  const Node logits = broadcast_shape(log(given({0.1, 0, 0.4, 0.2, 0.3})), {40000, 5});
  const Tensor shares = evaluate(reduce_mean(one_hot(categorical(logits, options), 5), 0));
  for (size_t index = 0; index < expected.size(); ++index) {
    const double share = shares.data<double>()[index];
    if (std::abs(share - expected[index]) > (expected[index] == 0 ? 0 : 0.01))
      return testing::AssertionFailure() << shares;
  }
  return testing::AssertionSuccess();
}

TEST(Categorical, DrawsEachClassWithItsProbability) {
  EXPECT_TRUE(has_shares({}, {0.1, 0, 0.4, 0.2, 0.3}));
  EXPECT_TRUE(has_shares({.temperature = 0.5}, {1 / 30.0, 0, 16 / 30.0, 4 / 30.0, 9 / 30.0}));
  EXPECT_TRUE(has_shares({.temperature = 0}, {0, 0, 1, 0, 0}));
  EXPECT_TRUE(has_shares({.temperature = 1e-300}, {0, 0, 1, 0, 0}));
}

TEST(Categorical, CutsOffByTopKAndThenByTopP) {
  EXPECT_TRUE(has_shares({.top_k = 2}, {0, 0, 4 / 7.0, 0, 3 / 7.0}));
  EXPECT_TRUE(has_shares({.top_k = 99}, {0.1, 0, 0.4, 0.2, 0.3}));
  EXPECT_TRUE(has_shares({.top_p = 0.75}, {0, 0, 4 / 9.0, 2 / 9.0, 3 / 9.0}));
  EXPECT_TRUE(has_shares({.top_k = 3, .top_p = 0.75}, {0, 0, 4 / 7.0, 0, 3 / 7.0}));
  EXPECT_TRUE(has_shares({.top_p = 1e-9}, {0, 0, 1, 0, 0}));
}

TEST(Categorical, RefusesWhatIsNoDistribution) {
  for (const Values& logits : {Values{1, kNan}, {1, kInf}, {-kInf, -kInf}})
    EXPECT_ERROR(evaluate(categorical(given(logits))), "categorical: a row of logits has NaN");
  EXPECT_ERROR(categorical(given({1}), {.temperature = -1}), "the temperature cannot be -1");
  EXPECT_ERROR(categorical(given({1}), {.top_p = 0}), "top_p 0 is not in (0, 1]");
}

}  // namespace
}  // namespace weft
