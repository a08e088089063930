#include "support/unrolled.h"

namespace weft {
namespace {

Node after_products(const Node& start, const Node& there, const Node& back, bool unrolls) {
  const ScanBody body = [&](const Nodes& carry, const Nodes& /*x*/) {
    return ScanResult{{sin(0.1 * matmul(matmul(carry[0], there), back))}};
  };
  return (unrolls ? unrolled_scan(body, {start}, {}, 3) : scan(body, {start}, {}, {.length = 3}))
      .carry[0];
}

// The first product has several blocks of columns, and the second is summed in parts and passes.
TEST(PackedWeights, ServeEachBlockPassAndBatch) {
  const Node start = given_f64({2, 7, 5}, 1);
  const Node there = given_f64({2, 5, 9000}, 2);
  const Node back = 0.1 * given_f64({2, 9000, 5}, 3);
  EXPECT_TRUE(agree({after_products(start, there, back, false)},
                    {after_products(start, there, back, true)}));
}

TEST(PackedWeights, FollowAnOuterLoopThatChangesThem) {
  const Node start = given_f64({3, 4}, 1);
  const Node each_there = given_f64({3, 4, 6}, 2);
  const Node back = given_f64({6, 4}, 3);
  const auto outer = [&](bool unrolls) -> ScanBody {
    return [&, unrolls](const Nodes& carry, const Nodes& x) {
      return ScanResult{{after_products(carry[0], x[0], back, unrolls)}};
    };
  };
  EXPECT_TRUE(agree(scan(outer(false), {start}, {each_there}).carry,
                    unrolled_scan(outer(true), {start}, {each_there}, 3).carry));
}

TEST(PackedWeights, FollowTheFeedsOfEachCall) {
  const Node start = given_f64({3, 4}, 1);
  const Node weight = placeholder("weight", {4, 4}, DType::f64);
  const Function both = Executor().compile({weight}, {after_products(start, weight, weight, false),
                                                      after_products(start, weight, weight, true)});
  for (const uint64_t seed : {2, 3}) {
    const Tensors results = both({random_tensor({4, 4}, seed, DType::f64)});
    EXPECT_TRUE(is_near(results[0], results[1], 1e-12));
  }
}

}  // namespace
}  // namespace weft
