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

}  // namespace
}  // namespace weft
