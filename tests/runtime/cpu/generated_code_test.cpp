#include <weft/runtime/cpu/generator/code_store.h>

#include <fstream>

#include "support/helpers.h"

namespace weft {
namespace {

class GeneratedCode : public testing::Test {
 protected:
  void SetUp() override {
    if (detail::cpu::lanes_of_generated_code() == 0) GTEST_SKIP() << "none on this processor";
  }

  // Which NaN a sum of two gives depends on the order in which a compiler put them.
  static Tensor with_one_nan(const Tensor& value) {
    Tensor wide = value.astype(DType::f32).clone();
    for (float& element : wide.data<float>()) element = std::isnan(element) ? NAN : element;
    return wide;
  }

  static testing::AssertionResult matches_the_interpreter(const Nodes& outputs) {
    const Tensors generated = Executor().compile({}, outputs)();
    const EnvironmentSetting off("WEFT_GENERATE_CODE", "0");
    const Tensors interpreted = Executor().compile({}, outputs)();
    for (size_t index = 0; index < outputs.size(); ++index) {
      testing::AssertionResult same =
          has_same_bits(with_one_nan(generated[index]), with_one_nan(interpreted[index]));
      if (!same) return same << " in output " << index;
    }
    return testing::AssertionSuccess();
  }

  const EnvironmentSetting on_{"WEFT_GENERATE_CODE", "1"};
};

TEST_F(GeneratedCode, GivesTheInterpretersBitsForEachFunctionOfEachPairOfValues) {
  Values values{kNan, 0};
  for (const double size :
       {1.2e-38, 1e-20, 0.3,  0.5,  1.0,   1.00390625, 1.01171875, 1.5,  2.5,    3.99, 4.0,
        8.99,    9.0,   87.3, 87.4, 88.72, 88.73,      8388609.0,  1e20, 3.4e38, kInf})
    values.insert(values.end(), {size, -size});
  values.push_back(-0.0);
  const auto count = std::ssize(values);
  const Node everywhere = given(Tensor::full({count, count}, 1));
  const Node a = given(evaluate(where(everywhere > 0, reshape(given(values), {count, 1}), 0)));
  // Each function stands between two others, since a single one is left to its own loop.
  const Node x = -a;
  const Node y = given(values);
  for (const Node& result : {abs(x),
                             sign(x),
                             floor(x),
                             round(x),
                             sqrt(x),
                             exp(x),
                             tanh(x),
                             erf(x),
                             x + y,
                             x - y,
                             x * y,
                             x / y,
                             minimum(x, y),
                             maximum(x, y),
                             maximum(x, 0),
                             maximum(x, -1),
                             minimum(x, 6),
                             minimum(x, 0),
                             maximum(x, kNan),
                             where(x < y, x, y),
                             where(x <= y, 0, y),
                             where(x == y, x, 0),
                             where(x != y, 2, 3),
                             where(x < 0 && y < 1, x, y),
                             where(x < 0 || y < 1, x, y),
                             cast(cast(x, DType::bf16), DType::f32),
                             cast(cast(x, DType::boolean), DType::f32),
                             derivative(exp(x) * y, a),
                             log(x) * x + sin(x * y)}) {
    EXPECT_TRUE(matches_the_interpreter({-result})) << result.op().name();
  }
}

TEST_F(GeneratedCode, ReadsAndWritesEachWidthOfElementInRowsOfAnyLength) {
  for (const int64_t length : {1, 2, 7, 8, 9, 15, 16, 17, 31, 33, 47, 64, 71, 127}) {
    const auto rows_of = [&](DType dtype, int64_t cols, uint64_t seed) {
      const Tensor wide = random_tensor({3, length + 2}, seed, DType::f32, 0, 2);
      const Tensor stored = dtype == DType::boolean ? wide.astype(DType::i32) : wide;
      return slice(given(stored.astype(dtype)), 1, 1, 1 + cols);
    };
    for (const int64_t cols : {length, int64_t{1}}) {
      const Node x = rows_of(DType::f32, length, 1) * rows_of(DType::f32, cols, 2) + 1;
      EXPECT_TRUE(matches_the_interpreter({x})) << length;
      const Node narrow = cast(rows_of(DType::bf16, cols, 3), DType::f32);
      const Node bytes = cast(rows_of(DType::u8, cols, 4), DType::f32);
      const Node y = where(rows_of(DType::boolean, cols, 5), x, narrow - bytes);
      const Node is_small = y < 1.5;
      EXPECT_TRUE(matches_the_interpreter({y, is_small, cast(where(is_small, y, 2), DType::bf16)}))
          << length;
    }
  }
}

TEST_F(GeneratedCode, ComparesAndChoosesBytes) {
  const Node a = given(random_tensor({3, 75}, 1, DType::u8, 0, 256));
  const Node b = given(random_tensor({75}, 2, DType::u8, 0, 256));
  const Node x = given(random_tensor({3, 75}, 3));
  const Node chosen = where(x * x < 0.3, minimum(a, b), maximum(b, 200));
  EXPECT_TRUE(
      matches_the_interpreter({chosen, where(a <= chosen, x, 0), where(chosen == b, x, 1)}));
}

TEST_F(GeneratedCode, TakesMoreOperandsAndValuesThanThereAreRegisters) {
  for (const int count : {4, 11, 13, 20}) {
    Nodes terms;
    for (int index = 0; index < count; ++index)
      terms.push_back(-slice(given(random_tensor({3, 80}, index)), 1, 0, 77));
    Node result = terms[0];
    for (int index = 1; index < count; ++index) result = result + terms[index];
    for (const Node& term : terms) result = result * term;
    EXPECT_TRUE(matches_the_interpreter({result})) << count;
  }
}

TEST_F(GeneratedCode, MultipliesBlocksOfEachShapeWithShortAndLongMaps) {
  for (const int64_t rows : {2, 5, 6, 7, 13, 49}) {
    for (const int64_t cols : {3, 8, 16, 21, 40, 64, 77, 150}) {
      const int64_t depth = 2 + (rows + cols) % 9;
      const Node bias = given(random_tensor({cols}, 1));
      const Node of_rows = given(random_tensor({rows, 1}, 2));
      const Node other = given(random_tensor({rows, cols}, 3));
      const auto product = [&](uint64_t seed) {
        return matmul(given(random_tensor({rows, depth}, seed)),
                      given(random_tensor({depth, cols}, 4)));
      };
      const Node twice = product(5);
      const Node kept = product(6) + bias;
      EXPECT_TRUE(matches_the_interpreter(
          {product(7), relu(product(8) + bias), clip(bias - product(9) * of_rows, 0, 6),
           other * bias + product(10), twice * twice, kept, gelu(kept) + other,
           cast(product(11) + other, DType::bf16), product(12) > bias}))
          << rows << " x " << cols;
    }
  }
}

TEST_F(GeneratedCode, MultipliesInPassesAndPartsFromEachLayoutOfTheFactors) {
  for (const Extents& sizes :
       {Extents{301, 530, 70}, Extents{20, 2100, 64}, Extents{530, 40, 600}, Extents{70, 1100, 700},
        Extents{9, 3001, 32}, Extents{50, 700, 112}}) {
    const int64_t rows = sizes[0];
    const int64_t depth = sizes[1];
    const int64_t cols = sizes[2];
    for (const bool turns : {false, true}) {
      const auto factor = [&](int64_t down, int64_t across, uint64_t seed, DType dtype) {
        return turns ? transpose(given(random_tensor({across, down}, seed, dtype)))
                     : given(random_tensor({down, across}, seed, dtype));
      };
      const auto product = [&](uint64_t seed, DType dtype) {
        return matmul(factor(rows, depth, seed, dtype), factor(depth, cols, 1, dtype));
      };
      const Node other = given(random_tensor({rows, cols}, 2));
      EXPECT_TRUE(matches_the_interpreter(
          {product(3, DType::f32), tanh(product(4, DType::f32)) * other, product(5, DType::bf16)}))
          << rows << " x " << depth << " x " << cols;
    }
  }
}

TEST_F(GeneratedCode, StoresProductsIntoUnevenRowsAndSlidesWindowsOverAnyNumberOfRows) {
  for (const int64_t side : {3, 8, 12, 19}) {
    for (const int64_t channels : {5, 40, 70}) {
      const Node images = given(random_tensor({2, 6, side, side}, 1));
      const Node wide = relu(nn::Conv2d("wide", 6, channels, 1)(images));
      const nn::Conv2d each("each", channels, channels, 3, {.padding = 1, .groups = channels});
      const Node narrow = nn::Conv2d("narrow", channels, 6, 1)(clip(each(wide), 0, 6)) + images;
      EXPECT_TRUE(
          matches_the_interpreter({narrow, gradients(reduce_sum(square(narrow)), {images})[0]}))
          << side << ", " << channels;
    }
  }
}

TEST_F(GeneratedCode, MultipliesPairsOfBf16ToTheInterpretersBits) {
  const EnvironmentSetting pairs("WEFT_BF16_PAIRS", "1");
  for (const int64_t depth : {5, 64, 1031}) {
    const Node a = given(random_tensor({203, depth}, 1).astype(DType::bf16));
    const Node b = given(random_tensor({depth, 150}, 2).astype(DType::bf16));
    const Node large = given(random_tensor({203, 150}, 3));
    EXPECT_TRUE(matches_the_interpreter({cast(matmul(a, b), DType::f32) * large})) << depth;
  }
}

TEST_F(GeneratedCode, TrainsAModelToTheInterpretersBits) {
  const Node images = given(random_tensor({3, 20, 9, 9}, 1));
  const Node features = gelu(nn::Conv2d("conv", 20, 20, 3, {.padding = 1, .groups = 20})(images));
  const Node hidden = nn::LayerNorm("norm", 81)(flatten(features, 2));
  const Node loss = reduce_mean(square(softmax(nn::Linear("fc", 81, 37)(hidden))));
  EXPECT_TRUE(matches_the_interpreter(gradients(loss, {images})));
}

TEST_F(GeneratedCode, NeedsNoScratchForItsValuesAndNoPageThatIsWritableAndExecutable) {
  const Node x = given(random_tensor({4096}, 1));
  const Function f = Executor({.threads = 1}).compile({}, {tanh(x * x + 1) * exp(x)});
  f();
  EXPECT_LT(f.stats().arena_bytes, 1024);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    EXPECT_THAT(line, testing::Not(testing::HasSubstr(" rwx")));
}

TEST(GeneratingCode, HasASwitchThatNamesAWrongValue) {
  const EnvironmentSetting wrong("WEFT_GENERATE_CODE", "yes");
  EXPECT_ERROR(Executor(), "WEFT_GENERATE_CODE must be 0 or 1, not 'yes'");
}

}  // namespace
}  // namespace weft
