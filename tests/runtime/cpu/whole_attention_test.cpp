// The CPU takes attention whole in f32 only, so f64 gives the usual kernels to compare with.
#include "support/helpers.h"

namespace weft {
namespace {

struct AttentionSizes {
  int64_t heads;
  int64_t queries;
  int64_t keys;
  int64_t width;
  int64_t value_width;
};

// The output, and the gradients at q, k and v.
Nodes attended_in(DType dtype, const AttentionSizes& sizes, const Node& mask, bool causal) {
  const auto input = [&](int64_t length, int64_t width, uint64_t seed) {
    return given(random_tensor({sizes.heads, length, width}, seed).astype(dtype));
  };
  const Nodes x{input(sizes.queries, sizes.width, 1), input(sizes.keys, sizes.width, 2),
                input(sizes.keys, sizes.value_width, 3)};
  const bool is_added = mask.has_value() && is_float(mask.dtype());
  const Node y =
      attention(x[0], x[1], x[2],
                {.mask = is_added ? cast(mask, dtype) : mask, .causal = causal, .scale = 0.7});
  Nodes all = gradients(reduce_sum(y * input(sizes.queries, sizes.value_width, 4)), x);
  all.push_back(y);
  return all;
}

Nodes masks_for(const AttentionSizes& sizes) {
  const Node noise = given(random_tensor({sizes.queries, sizes.keys}, 5));
  const Node key = arange(sizes.keys);
  return {{},
          noise > 0,
          where(noise > -0.5, noise * 3, -kInf),
          key > sizes.keys / 3 && key <= sizes.keys / 2};
}

TEST(WholeAttention, GivesWhatTheUsualKernelsDoAndTheSameBitsOnAnyThreads) {
  for (const AttentionSizes& sizes : {AttentionSizes{2, 1, 1100, 16, 72},
                                      {1, 3, 50, 7, 5},
                                      {2, 70, 140, 20, 9},
                                      {1, 37, 11, 8, 65}}) {
    for (const Node& mask : masks_for(sizes)) {
      for (const bool causal : {false, true}) {
        const Nodes outputs = attended_in(DType::f32, sizes, mask, causal);
        const Function f = Executor({.threads = 1}).compile({}, outputs);
        const Tensors actual = f();
        const Tensors threaded = Executor({.threads = 3}).compile({}, outputs)();
        const Tensors exact =
            Executor().compile({}, attended_in(DType::f64, sizes, mask, causal))();
        for (size_t index = 0; index < exact.size(); ++index) {
          EXPECT_TRUE(is_near(actual[index].astype(DType::f64), exact[index], 1e-5))
              << sizes.queries << " queries, output " << index;
          EXPECT_TRUE(has_same_bits(threaded[index], actual[index]));
        }
      }
    }
  }
}

TEST(WholeAttention, IsOneKernelEachWay) {
  const Function f = Executor().compile({}, attended_in(DType::f32, {2, 200, 200, 8, 8}, {}, true));
  EXPECT_THAT(kernels_of(f), testing::Contains(testing::StartsWith("attention")).Times(2));
}

TEST(WholeAttention, SharesTheWeightAmongKeysWithAMaskOfInfinityInAnyBlock) {
  for (const int64_t queries : {1, 5}) {
    const Node key = arange(1300);
    const Node mask = where(key == 7 || key == 1201, kInf, cast(key, DType::f32));
    const Node y =
        attention(given(Tensor::full({queries, 1}, 1)), given(Tensor::full({1300, 1}, 1)),
                  given(counting({1300, 1})), {.mask = mask});
    EXPECT_TRUE(gives(y, Values(queries, 604)));
  }
}

TEST(WholeAttention, ReadsOnlyTheFilledPartOfACacheInItsOwnType) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::f16}) {
    const Node q = given(random_tensor({2, 1, 72}, 1, dtype));
    const Node filled = given(random_tensor({2, 40, 72}, 2, dtype));
    const Node rest = given(Tensor::full({2, 2008, 72}, kNan, dtype));
    const Node cache = given(evaluate(concat({filled, rest}, 1)));
    const Function f = Executor({.threads = 1})
                           .compile({}, {attention(q, cache, cache, {.mask = arange(2048) < 40})});
    const Node wide = cast(filled, DType::f32);
    const Node expected = cast(attention(cast(q, DType::f32), wide, wide), dtype);
    EXPECT_TRUE(is_near(f()[0], evaluate(expected))) << dtype;
    EXPECT_LT(f.stats().arena_bytes, 2048 * 72);
  }
}

}  // namespace
}  // namespace weft
