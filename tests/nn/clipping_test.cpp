#include <weft/nn/clipping.h>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Clipping, ScalesAllAlikeAndOnlyAboveTheLimit) {
  const Nodes grads{given({3, 4}), given({12}, DType::f64)};
  EXPECT_TRUE(is_near(evaluate(global_norm(grads)), tensor({}, {13}, DType::f64)));
  const Nodes halved = clip_by_global_norm(grads, 6.5);
  EXPECT_TRUE(is_near(evaluate(halved[0]), vector_of({1.5, 2}), 1e-7));
  EXPECT_TRUE(is_near(evaluate(halved[1]), vector_of({6}, DType::f64), 1e-7));
  EXPECT_TRUE(gives(clip_by_global_norm(grads, 14)[0], {3, 4}));
  EXPECT_TRUE(gives(clip_by_global_norm(grads, kInf)[0], {3, 4}));
}

TEST(Clipping, ZerosHalfTypesAndNan) {
  const Node zeros = given({0, 0});
  EXPECT_TRUE(gives(clip_by_global_norm({zeros}, 1)[0], {0, 0}));
  EXPECT_TRUE(gives(derivative(global_norm({zeros}), zeros), {0, 0}));
  EXPECT_TRUE(gives(global_norm({}), {0}));
  // Their squares overflow f16.
  const Node large = given({3000, 4000}, DType::f16);
  EXPECT_TRUE(is_near(evaluate(clip_by_global_norm({large}, 5)[0]), vector_of({3, 4}, DType::f16)));
  EXPECT_TRUE(gives(clip_by_global_norm({zeros, given({kNan})}, 1)[0], {kNan, kNan}));
}

TEST(Clipping, BadArgumentsAreErrors) {
  EXPECT_ERROR(clip_by_global_norm({given({1})}, 0), "max_norm must be positive, not 0");
  EXPECT_ERROR(clip_by_global_norm({given({1}, DType::i32)}, 1),
               "clip_by_global_norm: gradients[0] is i32, not a float, at clipping_test.cpp:");
}

TEST(Clipping, GradientsOfAnySize) {
  EXPECT_TRUE(gives(global_norm({given({3e19}), given({4e19})}), {5e19}, 1e-7));
  EXPECT_TRUE(gives(global_norm({given({3e-30}), given({4e-30})}) * 1e30, {5}, 1e-7));
  for (const Node& huge : {given({2.4e38, 3.2e38}), given({1.2e308, 1.6e308}, DType::f64)}) {
    EXPECT_TRUE(gives(clip_by_global_norm({huge}, 0.5)[0], {0.3, 0.4}, 1e-7));
  }
}

TEST(Clipping, TheNormIsSmoothWhereOneTensorIsAllZeros) {
  const Node zero = given({0});
  EXPECT_TRUE(gives(derivative(global_norm({zero, given({4})}), zero, 2), {0.25}));
}

}  // namespace
}  // namespace weft
