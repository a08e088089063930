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
       {0.0,  1e-37, 1e-30, 1e-8,  1e-3, 0.5,   1.0,   1.5,   3.0,   9.0, 20.0, 50.0, 87.0,
        88.3, 88.5,  88.72, 88.73, 89.0, 104.0, 700.0, 709.5, 711.0, 1e5, 1e10, 3e38, kInf}) {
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

TEST(SpecialValues, ANumberStaysF32InArithmeticWithAHalfType) {
  const Node x = given({0.5, 0}, DType::f16);
  EXPECT_EQ((x * 65536).dtype(), DType::f16);
  EXPECT_TRUE(gives(x * 65536, {32768, 0}));
  EXPECT_TRUE(gives(given({4096}, DType::f16) / 131072, {0.03125}));
  EXPECT_TRUE(gives(65536 - given({32768}, DType::f16), {32768}));
  EXPECT_TRUE(gives(100000 % given({7}, DType::f16), {5}));
  EXPECT_TRUE(gives(pow(given({-1}, DType::bf16), 257), {-1}));
  EXPECT_TRUE(gives(given({0.1}, DType::f16) == 0.1, {1}));
  EXPECT_ERROR(clip(x, given({0}), 1), "dtypes differ: f16 and f32");
}

TEST(SpecialValues, GradientRulesOfHalfTypesComputeInF32) {
  const Node x = given({-1}, DType::bf16);
  EXPECT_TRUE(gives(derivative(pow(x, 258), x), {-258}));
  EXPECT_TRUE(gives(derivative(pow(x, given({258}, DType::bf16)), x), {-258}));
  const Node large = given({4}, DType::bf16);
  EXPECT_TRUE(gives(derivative(tanh(large), large), {std::pow(std::cosh(4), -2)}, 1e-5));

  // Each of the two terms overflows, but they cancel.
  const Node w = given(tensor({1, 1}, {1}, DType::f16));
  const Node batch = given(tensor({2, 1, 1}, {512, -512}, DType::f16));
  for (const Node& y : {w * batch, matmul(w, batch)}) {
    EXPECT_TRUE(gives(vjp(y, {w}, full_like(y, 512))[0], {0}));
  }
}

TEST(SpecialValues, AHugeExponentIsEven) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Node x = given({-1, 1}, dtype);
    for (const double b : {0x1p24, -0x1p24, 0x1p25, 0x1p53, -0x1p53, 0x1p60}) {
      EXPECT_TRUE(gives(derivative(pow(x, b), x), {-b, b})) << dtype << b;
    }
    EXPECT_TRUE(gives(derivative(pow(x, 1 - 0x1p24), x), Values(2, 1 - 0x1p24)));
  }
}

TEST(SpecialValues, BoundedFunctionsStayInTheirRanges) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Node x = concat(
        {given(random_tensor({100000}, 1, dtype, 0, 12)), given({3.76, 5.47, 1e30, kInf}, dtype)});
    const auto stays_in = [](const Node& y, double low, double high) {
      return evaluate(reduce_all(y >= low && y <= high)).item<bool>();
    };
    for (const Node& y : {erf(x), -erf(-x), tanh(x), -tanh(-x), sigmoid(x), sigmoid(-x), exp(-x),
                          -expm1(-x), softplus(-x), -gelu(-x), -gelu(-x, {true}), -silu(-x)}) {
      EXPECT_TRUE(stays_in(y, 0, 1)) << y << " in " << dtype;
    }
  }
}

TEST(SpecialValues, ActivationsReachTheirLimitsAtEveryOrder) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Node x = given({-kInf, kInf}, dtype);
    for (const Node& y : {silu(x), gelu(x), gelu(x, {true}), softplus(x), leaky_relu(x, 0)}) {
      EXPECT_TRUE(gives(y, {0, kInf})) << y;
      EXPECT_TRUE(gives(derivative(y, x), {0, 1})) << y;
    }
    for (const Node& y : {silu(x), gelu(x), gelu(x, {true}), erf(x), tanh(x), sigmoid(x)}) {
      const Node higher = concat({derivative(y, x, 2), derivative(y, x, 3)});
      EXPECT_TRUE(is_near(evaluate(higher), Tensor::zeros({4}, dtype))) << y;
    }
  }
  const Node nan = given({kNan});
  for (const Node& y : {silu(nan), gelu(nan), gelu(nan, {true}), erf(nan)}) {
    EXPECT_TRUE(gives(concat({y, derivative(y, nan)}), {kNan, kNan})) << y;
  }
}

TEST(SpecialValues, LogSumExpHasDerivativesAtInfinities) {
  const Node x = given({-kInf, -kInf});
  const Node nested = reduce_logsumexp(stack({reduce_logsumexp(x), full({}, 2)}));
  for (const Node& y : {nested, reduce_logsumexp(x), reduce_logsumexp(x, {.initial = 2})}) {
    EXPECT_TRUE(gives(derivative(y, x), {0, 0}));
    EXPECT_TRUE(gives(hessian(y, {x})[0][0], {0, 0, 0, 0}));
    EXPECT_TRUE(gives(hvp(y, {x}, {ones_like(x)})[0], {0, 0}));
  }
  const Node mixed = given({kInf, 0, -kInf});
  EXPECT_TRUE(gives(derivative(reduce_logsumexp(mixed), mixed), {1, 0, 0}));

  const Node masked = given({-kInf, 1, 1});
  const Node label = given(tensor({}, {1}, DType::i64));
  for (const Node& y : {reduce_logsumexp(masked), cross_entropy(masked, label),
                        -reduce_sum(slice(log_softmax(masked), 0, 1, 2))}) {
    EXPECT_TRUE(gives(hessian(y, {masked})[0][0], {0, 0, 0, 0, 0.25, -0.25, 0, -0.25, 0.25}, 1e-7));
  }
}

TEST(SpecialValues, ZerosHaveTheSignThatNumPyGivesThem) {
  for (const DType dtype : {DType::f16, DType::f32, DType::f64}) {
    const auto has_bits = [&](const Node& y, const Values& expected) {
      return has_same_bits(evaluate(y), vector_of(expected, dtype));
    };
    const Node x = given({-4, 4, -0.0, 0}, dtype);
    EXPECT_TRUE(has_bits(x % 2, {0, 0, 0, 0}));
    EXPECT_TRUE(has_bits(x % -2, {-0.0, -0.0, -0.0, -0.0}));
    EXPECT_TRUE(has_bits(sign(x), {-1, 1, 0, 0}));
    EXPECT_TRUE(has_bits(cumprod(x), {-4, -16, 0, 0}));
    EXPECT_TRUE(has_bits(cumprod(given({-0.0, 2, 3}, dtype)), {-0.0, -0.0, -0.0}));
    const Node zero = given({-0.0}, dtype);
    for (const Node& y : {erf(zero), tanh(zero), sin(zero), expm1(zero), log1p(zero), sqrt(zero),
                          ceil(zero), cumsum(zero)}) {
      EXPECT_TRUE(has_bits(y, {-0.0})) << y;
    }
    EXPECT_TRUE(has_bits(reduce_norm(zero, {.keepdims = true}), {0}));
  }
}

}  // namespace
}  // namespace weft
