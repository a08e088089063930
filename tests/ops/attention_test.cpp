#include "support/unrolled.h"

namespace weft {
namespace {

Tensors with_gradients(const Node& y, const Nodes& xs, const ExecutorOptions& options = {}) {
  Nodes outputs = gradients(reduce_sum(sin(y)), xs);
  outputs.push_back(y);
  return Executor(options).compile({}, outputs)();
}

TEST(Attention, BlocksGiveWhatAllScoresAtOnceDo) {
  for (const auto& [queries, keys] : {std::pair{150, 150}, {70, 200}, {200, 70}, {1, 129}}) {
    for (const bool causal : {false, true}) {
      SCOPED_TRACE(testing::Message() << queries << " x " << keys << ", causal " << causal);
      const Nodes x{given(random_tensor({2, 3, queries, 8}, 1, DType::f64)),
                    given(random_tensor({2, 3, keys, 8}, 2, DType::f64)),
                    given(random_tensor({2, 3, keys, 5}, 3, DType::f64))};
      const Node mask = given(random_tensor({2, 1, queries, keys}, 4)) > -0.5;
      const Node bias = given(random_tensor({queries, keys}, 5, DType::f64));
      const Node sees = causal ? tril(mask, keys - queries) : mask;
      for (const bool is_biased : {false, true}) {
        const Node products = matmul(x[0], swapaxes(x[1], -1, -2)) / std::sqrt(8.0);
        const Node weights = softmax(where(sees, is_biased ? products + bias : products, -1e300));
        const Nodes sources{x[0], x[1], x[2], bias};
        const Tensors expected = with_gradients(matmul(where(sees, weights, 0), x[2]), sources);
        const Node y =
            attention(x[0], x[1], x[2], {is_biased ? where(mask, bias, -kInf) : mask, causal});
        for (const ExecutorOptions& options : all_options()) {
          const Tensors actual = with_gradients(y, sources, options);
          for (size_t i = 0; i < 5; ++i) EXPECT_TRUE(is_near(actual[i], expected[i], 1e-12)) << i;
        }
      }
    }
  }
}

TEST(Attention, AnAbsurdLengthIsRefusedBeforeItIsPlanned) {
  const Node one = given(counting({1, 2}));
  const Node many = broadcast_shape(one, {int64_t{1} << 40, 2});
  const std::string cause = "a length of 1099511627776 is over the limit of 4194304";
  EXPECT_ERROR(evaluate(reduce_sum(attention(many, one, one))), cause);
  EXPECT_ERROR(evaluate(derivative(attention(one, many, many), one)), cause);
}

TEST(Attention, AFullyMaskedRowIsZeros) {
  const Node x = given(tensor({1, 1, 2, 2}, {1, 2, 3, 4}));
  const Node sees = given(tensor({2, 2}, {0, 0, 0, 1}, DType::boolean));
  for (const Node& mask : {sees, where(sees, 0.0, -kInf)}) {
    const Node y = attention(x, x, x, {.mask = mask});
    EXPECT_TRUE(gives(y, {0, 0, 3, 4}));
    EXPECT_TRUE(gives(derivative(y, x), {0, 0, 1, 1}));
    EXPECT_TRUE(gives(derivative(y, x, 2), {0, 0, 0, 0}));
  }
  const Node none = slice(x, 2, 0, 0);
  EXPECT_TRUE(gives(attention(x, none, none), {0, 0, 0, 0}));
  EXPECT_TRUE(gives(derivative(attention(x, none, none), x), {0, 0, 0, 0}));
  EXPECT_TRUE(gives(derivative(attention(none, x, x), x), {0, 0, 0, 0}));
}

TEST(Attention, LargeScoresDoNotOverflow) {
  const Node q = given(tensor({2, 1}, {1e5, -1e5}));
  const Node v = given(tensor({2, 1}, {3, 5}));
  EXPECT_TRUE(gives(attention(q, q, v), {3, 5}));
  EXPECT_TRUE(gives(derivative(attention(q, q, v, {.causal = true}), v), {1, 1}));
}

TEST(Attention, MemoryGrowsLinearlyWithTheLength) {
  for (const bool causal : {false, true}) {
    const auto arena_bytes = [causal](int64_t length) {
      const Node x = given(random_tensor({1, 2, length, 8}, 1));
      const Node mask = causal ? Node() : given(random_tensor({length}, 2));
      const Function step =
          Executor().compile({}, {derivative(attention(x, x * 2, x + 1, {mask, causal}), x)});
      step();
      return step.stats().arena_bytes;
    };
    EXPECT_LE(arena_bytes(4096), 4.2 * static_cast<double>(arena_bytes(1024)));
    EXPECT_LT(arena_bytes(4096), 2 * 4096 * 4096 * 4 / 10);
  }
}

TEST(Attention, MistakesAreNamed) {
  const Node x = placeholder("x", {2, 3, 4});
  EXPECT_ERROR(attention(x, placeholder("k", {2, 3, 5}), x), "the widths of q and k differ");
  EXPECT_ERROR(attention(x, x, placeholder("v", {2, 6, 4})), "the lengths of k and v differ");
  EXPECT_ERROR(attention(x, x, x, {.mask = x > 0}), "(2, 3, 4) does not broadcast to the scores");
  EXPECT_ERROR(attention(x, x, x, {.mask = arange(3)}), "must be boolean or f32, not i64");
}

TEST(KeyValueCache, NeedsOnePlanAndNoCopy) {
  constexpr int64_t kLength = 5000;
  const Node all = given(random_tensor({1, 2, 6, 4}, 1));
  const Node cache = variable("cache", Tensor::zeros({1, 2, kLength, 4}));
  const Node position = placeholder("position", {}, DType::i64);
  const Node token = dynamic_slice(all, 2, position, 1);
  const Node filled = dynamic_update_slice(cache, token, 2, position);
  Executor executor;
  const Function decode = executor.compile(
      {position}, {attention(token, filled, filled, {.mask = arange(kLength) <= position})},
      {{cache, filled}});
  const Node expected = attention(all, all, all, {.causal = true});
  for (int64_t at = 0; at < 6; ++at) {
    EXPECT_TRUE(is_near(decode({Tensor::full({}, at, DType::i64)})[0],
                        evaluate(slice(expected, 2, at, at + 1)), 1e-6));
  }
  EXPECT_EQ(decode.stats().plans_built, 1);

  const Function store = executor.compile({position}, {}, {{cache, filled}});
  const Tensor before = executor.get(cache);
  EXPECT_ERROR(store({Tensor::full({}, 6, DType::i64)}), "the start 6 is outside [0, 6)");
  EXPECT_ERROR(store({Tensor::full({}, -1, DType::i64)}), "the start -1 is outside");
  EXPECT_TRUE(has_same_bits(executor.get(cache), before));
  EXPECT_LT(store.stats().arena_bytes, kLength);
}

TEST(DynamicSlice, MistakesAreNamed) {
  const Node x = placeholder("x", {3, 4});
  const Node start = placeholder("start", {}, DType::i32);
  EXPECT_ERROR(dynamic_slice(x, 0, start, 4), "a slice of 4 does not fit an axis of 3");
  EXPECT_ERROR(dynamic_slice(x, 0, arange(2), 1), "the start must be a scalar");
  EXPECT_ERROR(dynamic_update_slice(x, transpose(x), 1, start), "differs from (3, 4) in more than");
  EXPECT_ERROR(evaluate(embedding(given({-1}, DType::i64), given(counting({3, 2})))),
               "the index -1 is outside [0, 3)");
}

TEST(Attention, AHiddenKeyNeverTiesWithTheLowestMask) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const double lowest = dtype == DType::f32 ? std::numeric_limits<float>::lowest()
                                              : std::numeric_limits<double>::lowest();
    const AttentionOptions options{.mask = given({lowest, 0}, dtype), .causal = true};
    const Node zeros = given(Tensor::zeros({2, 1}, dtype));
    const Node v = given(tensor({2, 1}, {6, 8}, dtype));
    const Node y = attention(zeros, zeros, v, options);
    EXPECT_TRUE(gives(y, {6, 8}));
    EXPECT_TRUE(gives(derivative(y, v), {1, 1}));
    EXPECT_TRUE(gives(attention(zeros + 1, zeros + lowest / 2, v, options), {6, 8}));
  }
}

TEST(Attention, SharesEachKeyHeadAmongNeighbouringQueryHeads) {
  const Node q = given_f64({2, 6, 3, 4}, 1);
  const Node k = given_f64({2, 2, 5, 4}, 2);
  const Node v = given_f64({2, 2, 5, 3}, 3);
  const auto repeated = [](const Node& x) { return gather(x, arange(6) / 3, 1); };
  for (const Node& mask : {Node(), given_f64({6, 3, 5}, 4), given_f64({2, 1, 1, 5}, 5) > -0.5}) {
    const Node shared = attention(q, k, v, {.mask = mask, .causal = true});
    const Node plain = attention(q, repeated(k), repeated(v), {.mask = mask, .causal = true});
    EXPECT_EQ(shared.shape(), plain.shape());
    EXPECT_TRUE(agree(with_derivatives({shared}, {q, k, v}), with_derivatives({plain}, {q, k, v})));
  }
  EXPECT_ERROR(attention(q, k, given_f64({2, 3, 5, 3}, 3)),
               "neither the 6 heads of q nor the 2 of k");
}

TEST(Attention, DropsWeightsAndScalesTheOthers) {
  const Node zeros = full({400, 1}, 0);
  const Node weights = attention(zeros, full({4, 1}, 0), eye(4), {.dropout = 0.75});
  EXPECT_TRUE(evaluate(reduce_all(weights == 0 || weights == 1)).item<bool>());
  EXPECT_NEAR(evaluate(reduce_mean(weights)).item<double>(), 0.25, 0.05);
  EXPECT_ERROR(attention(zeros, zeros, zeros, {.dropout = 2}), "is not in [0, 1]");
}

}  // namespace
}  // namespace weft
