#include <cfenv>
#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

struct Unary {
  const char* name;
  Node (*function)(const Operand&);
  long double (*libm)(long double);
};

Values awkward_values() {
  Values values{kNan};
  for (const double size :
       {0.0,  1e-30, 1e-8,  1e-3, 0.5,   1.0,   1.5,   3.0,   9.0, 20.0, 50.0, 87.0, 88.3,
        88.5, 88.72, 88.73, 89.0, 104.0, 700.0, 709.5, 711.0, 1e5, 1e10, 3e38, kInf}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

// Relative, except that results below the normal range may be flushed to zero.
bool agrees(double actual, double expected, DType dtype) {
  if (!std::isfinite(expected))
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  const bool single = dtype == DType::f32;
  return std::abs(actual - expected) <=
         (single ? 5e-7 : 1e-15) * std::abs(expected) + (single ? 1.2e-38 : 2.3e-308);
}

TEST(SpecialValues, EveryFunctionMatchesLibmInTheVectorBodyAndTheTail) {
  const std::vector<Unary> functions{
      {"exp", exp, expl},       {"expm1", expm1, expm1l}, {"log", log, logl},
      {"log1p", log1p, log1pl}, {"sqrt", sqrt, sqrtl},    {"sin", sin, sinl},
      {"cos", cos, cosl},       {"tanh", tanh, tanhl},    {"erf", erf, erfl},
      {"floor", floor, floorl}, {"ceil", ceil, ceill},    {"abs", abs, fabsl}};
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Node x = placeholder("x", {67}, dtype);
    for (const auto& [name, function, libm] : functions) {
      const Function f = Executor().compile({x}, {function(x)});
      for (const double value : awkward_values()) {
        const Tensor input = Tensor::full({67}, value, dtype);
        const auto exact = static_cast<double>(libm(input.to_vector<double>()[0]));
        const Values results = f({input})[0].to_vector<double>();
        EXPECT_TRUE(agrees(results[0], Tensor::full({}, exact, dtype).item<double>(), dtype))
            << name << "(" << value << ") in " << dtype << " is " << results[0] << ", not "
            << exact;
        EXPECT_TRUE(is_near(tensor({}, {results.back()}, dtype), tensor({}, {results[0]}, dtype)));
      }
    }
  }
}

TEST(SpecialValues, NothingIsSimplifiedAway) {
  const Node x = given({kInf, kNan, 1});
  EXPECT_TRUE(gives(x * 0, {kNan, kNan, 0}));
  EXPECT_TRUE(gives(x - x, {kNan, kNan, 0}));  // NOLINT(misc-redundant-expression)
  EXPECT_TRUE(gives(maximum(x, 2), {kInf, kNan, 2}));
  EXPECT_TRUE(gives(minimum(2, x), {2, kNan, 1}));
  EXPECT_TRUE(gives(relu(-x), {0, kNan, 0}));
  EXPECT_TRUE(gives(pow(x, 0), {1, 1, 1}));
  EXPECT_TRUE(gives(isnan(x), {0, 1, 0}));
  EXPECT_TRUE(gives(isinf(-x), {1, 0, 0}));
  EXPECT_TRUE(gives(isfinite(x), {0, 0, 1}));
}

TEST(SpecialValues, SoftmaxAndItsKinSurviveLargeInputs) {
  EXPECT_TRUE(gives(softmax(0.1 * given({7e10, 0})), {1, 0}));
  EXPECT_TRUE(gives(softmax(given({-kInf, 0})), {0, 1}));
  EXPECT_TRUE(gives(log_softmax(given({1e10, 1e10})), {-std::log(2), -std::log(2)}, 1e-7));
  EXPECT_TRUE(
      gives(cross_entropy(given({-kInf, 0, 1000}), given(tensor({}, {1}, DType::i64))), {1000}));
  EXPECT_TRUE(gives(sigmoid(given({-kInf, -200, 200, kInf})), {0, 0, 1, 1}));
}

TEST(SpecialValues, IntegersRoundDownWrapAroundAndRefuseZeroDivisors) {
  const Node a = given({7, -7, 7, -0x1p31}, DType::i32);
  const Node b = given({2, 2, -2, -1}, DType::i32);
  EXPECT_TRUE(gives(a / b, {3, -4, -4, -0x1p31}));
  EXPECT_TRUE(gives(a % b, {1, 1, -1, 0}));
  EXPECT_TRUE(gives(a - 1, {6, -8, 6, 0x1p31 - 1}));
  EXPECT_TRUE(gives(given({255, 3}, DType::u8) / given({255, 255}, DType::u8), {1, 0}));
  EXPECT_ERROR(evaluate(a / (b + 1)), "divide: integer division by zero");
  EXPECT_ERROR(evaluate(a % 0), "integer division by zero");
}

TEST(SpecialValues, CastsSaturateRoundAndKeepNan) {
  const Node x = given({kNan, kInf, -1e20, -1.9, 300});
  EXPECT_TRUE(gives(cast(x, DType::i32), {0, 0x1p31 - 1, -0x1p31, -1, 300}));
  EXPECT_TRUE(gives(cast(x, DType::u8), {0, 255, 0, 0, 255}));
  EXPECT_TRUE(gives(cast(x, DType::boolean), {1, 1, 1, 1, 1}));
  EXPECT_TRUE(gives(cast(given({2049, 2051, 1e5, kNan, 0x1p-24}), DType::f16),
                    {2048, 2052, kInf, kNan, 0x1p-24}));
  EXPECT_TRUE(gives(cast(given({257, 259, kNan}), DType::bf16), {256, 260, kNan}));
}

TEST(SpecialValues, EveryCastAgreesWithTheHostsConversion) {
  const std::vector dtypes{DType::f16, DType::bf16, DType::f32, DType::f64,
                           DType::i32, DType::i64,  DType::u8,  DType::boolean};
  for (const DType from : dtypes) {
    const Tensor values = vector_of(awkward_values(), from);
    for (const DType to : dtypes) {
      EXPECT_TRUE(is_near(evaluate(cast(given(values), to)), values.astype(to)))
          << from << " to " << to;
    }
  }
}

TEST(SpecialValues, HalfArithmeticRoundsAfterEachOpFusedOrNot) {
  const Node x = given({2048}, DType::f16);
  EXPECT_TRUE(gives(x + 1 + 1, {2048}));
}

TEST(SpecialValues, CopiesKeepSubnormalsAndTheCallersModeStays) {
  const Tensor tiny = Tensor::full({20, 20}, 1e-42);
  const Node x = given(tiny);
  EXPECT_TRUE(has_same_bits(evaluate(transpose(x)), tiny));
  EXPECT_TRUE(has_same_bits(evaluate(slice(pad(x, {{1, 0}, {}}), 0, 1, 21)), tiny));
  EXPECT_TRUE(has_same_bits(evaluate(gather(x, arange(20))), tiny));

  const Function third = Executor().compile({}, {given({1}) / 3});
  std::fesetround(FE_DOWNWARD);
  const Tensor result = third()[0];
  EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  volatile float subnormal = 1e-42F;
  EXPECT_GT(subnormal * 2, 0);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result.item<float>(), 1.0F / 3);
}

}  // namespace
}  // namespace weft
