#include <weft/runtime/cpu/vector_loops.h>

#include "support/helpers.h"

namespace weft {
namespace {

using testing::ContainsRegex;
using testing::Not;

TEST(ProductsOfHalfTypes, AreExactInAnyLayoutWhetherOrNotBf16StaysInPairs) {
  const auto layouts_of = [](int64_t rows, int64_t cols, DType dtype) {
    return Nodes{whole_numbers({rows, cols}, 1, dtype),
                 transpose(whole_numbers({cols, rows}, 2, dtype)),
                 transpose(slice(whole_numbers({cols, rows + 1}, 3, dtype), 1, 1, rows + 1)),
                 flip(whole_numbers({rows, cols}, 4, dtype), 1)};
  };
  for (const auto& [dtype, pairs] :
       {std::pair(DType::f16, "0"), {DType::bf16, "0"}, {DType::bf16, "1"}}) {
    const EnvironmentSetting setting("WEFT_BF16_PAIRS", pairs);
    for (const int64_t depth : {6, 531}) {
      for (const Node& a : layouts_of(57, depth, dtype)) {
        for (const Node& b : layouts_of(depth, 67, dtype)) {
          const Node exact = cast(matmul(cast(a, DType::f64), cast(b, DType::f64)), dtype);
          EXPECT_TRUE(is_near(evaluate(matmul(a, b)), evaluate(exact))) << dtype << pairs << depth;
        }
      }
    }
  }
}

class PairsOfBf16 : public testing::Test {
 protected:
  void SetUp() override {
    if (!detail::cpu::prefers_bf16_pairs()) GTEST_SKIP() << "AVX-512 without its bf16 dot product";
  }

  static Node exact_product(const Node& a, const Node& b) {
    return cast(matmul(cast(a, DType::f64), cast(b, DType::f64)), DType::bf16);
  }

  const EnvironmentSetting on_{"WEFT_BF16_PAIRS", "1"};
};

TEST_F(PairsOfBf16, AreExactForFewRowsOfAnyDepth) {
  for (const int64_t rows : {1, 3, 6, 17, 32, 33}) {
    for (const int64_t depth : {128, 261, 1030}) {
      const Node weight = transpose(whole_numbers({515, depth}, 2, DType::bf16));
      for (const Node& x : {whole_numbers({rows, depth}, 1, DType::bf16),
                            transpose(whole_numbers({depth, rows}, 1, DType::bf16))}) {
        EXPECT_TRUE(is_near(evaluate(matmul(x, weight)), evaluate(exact_product(x, weight))))
            << rows << ", " << depth;
      }
    }
  }
}

TEST_F(PairsOfBf16, AreKeptInPanelsOfTheWeightsOwnSizeAndGiveTheSameBits) {
  // The longer depths are cut into passes, and into parts that would begin at odd places.
  for (const int64_t depth : {255, 700, 1026, 2500}) {
    const Tensor feed = random_tensor({50, depth}, 1).astype(DType::bf16);
    const Node x = placeholder("x", feed.shape(), DType::bf16);
    const Node weight = variable("w", random_tensor({depth, 128}, 2).astype(DType::bf16));
    const Function kept = Executor().compile({x}, {matmul(x, weight)});
    const Function unkept = Executor({.derived_budget = 0}).compile({x}, {matmul(x, weight)});
    EXPECT_TRUE(has_same_bits(kept({feed})[0], unkept({feed})[0])) << depth;
    EXPECT_TRUE(is_near(kept({feed})[0], evaluate(exact_product(given(feed), weight)), 1e-2));
    EXPECT_EQ(kept.stats().derived_bytes, (depth + depth % 2) * 128 * 2);
  }
}

TEST_F(PairsOfBf16, GiveExactConvolutionsAndGradients) {
  const auto results_in = [](DType dtype, int64_t channels, const ConvOptions<Pair>& options) {
    const Node x = whole_numbers({2, channels, 9, 8}, 1, dtype);
    const Node weight = whole_numbers({10, channels / options.groups, 3, 3}, 2, dtype);
    const Node y = conv2d(x, weight, options);
    Nodes results = gradients(reduce_sum(y * whole_numbers(y.shape(), 3, dtype)), {x, weight});
    results.push_back(y);
    for (Node& result : results) result = cast(result, DType::bf16);
    return Executor().compile({}, results)();
  };
  for (const int64_t channels : {6, 32}) {
    for (const ConvOptions<Pair>& options :
         std::vector<ConvOptions<Pair>>{{},
                                        {.padding = 1},
                                        {.stride = 2, .padding = 2, .dilation = 2},
                                        {.stride = 2, .groups = 2}}) {
      const Tensors actual = results_in(DType::bf16, channels, options);
      const Tensors expected = results_in(DType::f64, channels, options);
      for (size_t index = 0; index < actual.size(); ++index)
        EXPECT_TRUE(is_near(actual[index], expected[index])) << channels << ", " << index;
    }
  }
}

TEST_F(PairsOfBf16, NeedNoWideCopyOfAConvolutionsOperands) {
  const Tensor feed = Tensor::zeros({2, 32, 16, 16}, DType::bf16);
  const Node x = placeholder("x", feed.shape(), DType::bf16);
  const Node weight = whole_numbers({32, 32, 3, 3}, 2, DType::bf16);
  const auto plan = [&] {
    return Executor().compile({x}, {conv2d(x, weight, {.padding = 1})}).describe_plan({feed});
  };
  const auto has_an_arena_buffer_of_f32 = ContainsRegex("f32 at bytes");
  EXPECT_THAT(plan(), Not(has_an_arena_buffer_of_f32));
  const EnvironmentSetting off("WEFT_BF16_PAIRS", "0");
  EXPECT_THAT(plan(), has_an_arena_buffer_of_f32);
}

TEST_F(PairsOfBf16, LeaveAFactorOfF32AllItsDigits) {
  const Node narrow = cast(whole_numbers({1, 4, 8, 8}, 1, DType::bf16), DType::f32);
  const Node wide = whole_numbers({1, 4, 8, 8}, 2, DType::f32) * 1001;
  const Node weight = cast(whole_numbers({4, 8, 3, 3}, 3, DType::bf16), DType::f32);
  const Node padded = pad(narrow, {{0, 0}, {0, 4}, {0, 0}, {0, 0}}, {.value = 1001});
  for (const Node& x : {concat({narrow, wide}, 1), concat({wide, narrow}, 1), padded}) {
    const Node exact = conv2d(cast(x, DType::f64), cast(weight, DType::f64), {.padding = 1});
    EXPECT_TRUE(
        is_near(evaluate(conv2d(x, weight, {.padding = 1})), evaluate(cast(exact, DType::f32))));
  }
}

TEST_F(PairsOfBf16, AreExactInALoop) {
  const Node weight = transpose(whole_numbers({70, 301}, 1, DType::bf16));
  for (const int64_t rows : {2, 12, 40}) {
    const auto last_of = [&](const auto& product) {
      const auto step = [&](const Nodes& carry, const Nodes& /*rows*/) {
        const Node y = sign(product(carry[0], weight));
        return ScanResult{{slice(tile(y, {1, 5}), 1, 0, 301)}, {}};
      };
      return evaluate(
          scan(step, {whole_numbers({rows, 301}, 2, DType::bf16)}, {}, {.length = 3}).carry[0]);
    };
    EXPECT_TRUE(is_near(last_of([](const Node& a, const Node& b) { return matmul(a, b); }),
                        last_of(exact_product)))
        << rows;
  }
}

}  // namespace
}  // namespace weft
