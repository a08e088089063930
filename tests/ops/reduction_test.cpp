#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

Node cube() { return placeholder("x", {2, 3, 4}); }
Node filled(const Shape& shape, double value, DType dtype = DType::f32) {
  return given(Tensor::full(shape, value, dtype));
}

TEST(Reduction, EachSpellingOfAxesMeansWhatItSays) {
  const Node x = cube();
  EXPECT_EQ(reduce_sum(x).shape(), Shape{});
  EXPECT_EQ(reduce_sum(x, {}).shape(), x.shape());
  EXPECT_EQ(reduce_sum(x, Axes::except({})).shape(), Shape{});
  EXPECT_EQ(reduce_sum(x, {0}).shape(), (Shape{3, 4}));
  EXPECT_EQ(reduce_sum(x, std::vector<int>{1, -1}).shape(), Shape{2});
  EXPECT_EQ(reduce_sum(x, Axes::except({-1})).shape(), Shape{4});
  EXPECT_EQ(reduce_sum(x, {0, -1}, {.keepdims = {true, false}}).shape(), (Shape{1, 3}));
  EXPECT_EQ(reduce_sum(x, {-1, 0}, {.keepdims = {true, false}}).shape(), (Shape{3, 1}));
  static_assert(!std::is_constructible_v<Axes, bool> && !std::is_constructible_v<Axes, double>);
}

TEST(Reduction, OptionsAloneAreNeverTakenForAnAxis) {
  const Node x = cube();
  EXPECT_EQ(reduce_sum(x, {.keepdims = true}).shape(), (Shape{1, 1, 1}));
  EXPECT_EQ(reduce_sum(x, {.initial = 1}).shape(), Shape{});
  EXPECT_EQ(reduce_var(x, {.ddof = 1}).shape(), Shape{});
  EXPECT_EQ(reduce_norm(x, {.ord = 1}).shape(), Shape{});
  EXPECT_EQ(argmax(x, {.keepdims = true}).shape(), (Shape{1, 1, 1}));
}

TEST(Reduction, BadAxesAreErrors) {
  const Node x = cube();
  EXPECT_ERROR(reduce_sum(x, 3), "reduce_sum: axis 3 is outside [-3, 3)");
  EXPECT_ERROR(reduce_max(x, Axes::except({-4})), "axis -4 is outside [-3, 3)");
  EXPECT_ERROR(reduce_sum(placeholder("m", {2, 2}), {0, -2}), "axis 0 is repeated in {0, -2}");
  EXPECT_ERROR(reduce_sum(x, {0, 1}, {.keepdims = {true}}), "1 flags for 2 axes");
  EXPECT_ERROR(reduce_sum(x, placeholder("axis", {})), "must be integers, not f32");
  EXPECT_ERROR(reduce_sum(x, placeholder("axes", {4}, DType::i64)), "4 axes were given");
  EXPECT_ERROR(reduce_mean(x, {.initial = 1}), "takes no `initial`");
  EXPECT_ERROR(reduce_mean(x, {.dtype = DType::i32}), "needs a float dtype");
}

TEST(Reduction, BoundsOfDynamicDimensionsSurvive) {
  const Node x = placeholder("x", {Dim::dynamic(1, 8), 3, 4});
  EXPECT_EQ(reduce_sum(x, 1).shape(), (Shape{Dim::dynamic(1, 8), 4}));
  EXPECT_EQ(reduce_sum(x, 0).shape(), (Shape{3, 4}));
  EXPECT_EQ(reduce_sum(placeholder("any", Shape::unknown_rank())).shape(), Shape{});
}

TEST(Reduction, AxesFromNodesGiveTheBestShapeThatCanBeKnown) {
  const Node x = cube();
  EXPECT_EQ(reduce_sum(x, constant(vector_of({0, -1}, DType::i32))).shape(), Shape{3});
  const Node one = placeholder("axis", {}, DType::i32);
  EXPECT_EQ(reduce_sum(x, one).shape(), (Shape{Dim::dynamic(2, 3), Dim::dynamic(3, 4)}));
  const Node some = placeholder("axes", {Dim::dynamic(0, 3)}, DType::i64);
  EXPECT_EQ(reduce_sum(x, some, {.keepdims = true}).shape(),
            (Shape{Dim::dynamic(1, 2), Dim::dynamic(1, 3), Dim::dynamic(1, 4)}));
  EXPECT_EQ(reduce_sum(x, some).shape(), Shape::unknown_rank());
}

TEST(Reduction, FedAxesGiveTheValuesAndDerivativesOfFixedOnes) {
  const Node x = given(random_tensor({2, 3, 4}, 1, DType::f64));
  const Node fed = placeholder("axes", {Dim::dynamic(0, 3)}, DType::i32);
  using Reduce = Node (*)(const Operand&, const Axes&, const ReduceOptions&);
  for (const Reduce reduce : std::initializer_list<Reduce>{reduce_sum, reduce_mean, reduce_prod,
                                                           reduce_max, reduce_logsumexp}) {
    const auto outputs = [&](const Axes& axes) {
      const Node y = reduce(x, axes, {});
      return Nodes{y, derivative(sin(y), x), derivative(sin(y), x, 2)};
    };
    const Function dynamic = Executor().compile({fed}, outputs(fed));
    for (const std::vector<int>& axes : {std::vector<int>{}, {1}, {2}, {-1, 0}, {0, 1, 2}}) {
      const Tensors actual = dynamic({Tensor::of({axes.size()}, axes)});
      const Tensors expected = Executor().compile({}, outputs(axes))();
      for (size_t i = 0; i < actual.size(); ++i)
        EXPECT_TRUE(is_near(actual[i], expected[i], 1e-14));
    }
  }
}

TEST(Reduction, PlansAreKeyedOnTheAxisAndNotOnWhatItIsComputedFrom) {
  const Node x = given(counting({2, 2}));
  const Node scores = placeholder("scores", {2});
  const Function f = Executor().compile({scores}, {reduce_sum(x, argmax(scores))});
  EXPECT_TRUE(is_near(f({vector_of({9, 1})})[0], vector_of({2, 4})));
  EXPECT_TRUE(is_near(f({vector_of({1, 9})})[0], vector_of({1, 5})));
  EXPECT_TRUE(is_near(f({vector_of({7, 3})})[0], vector_of({2, 4})));
  EXPECT_EQ(f.stats().plans_built, 2);
}

TEST(Reduction, ABadFedAxisOrOneFromAVariableIsAnError) {
  const Node x = given(counting({2, 2}));
  const Node axis = placeholder("axis", {}, DType::i64);
  EXPECT_ERROR(evaluate(reduce_sum(x, axis), {{axis, Tensor::full({}, 2, DType::i64)}}),
               "reduce_sum: axis 2 is outside [-2, 2)");
  EXPECT_ERROR(evaluate(reduce_sum(x, given({0}, DType::i64))), "not on a variable");
}

TEST(Reduction, EmptyAxesGiveTheIdentity) {
  const Node x = filled({1, 0}, 0);
  EXPECT_TRUE(gives(reduce_sum(x, 1), {0}));
  EXPECT_TRUE(gives(reduce_prod(x, 1), {1}));
  EXPECT_TRUE(gives(reduce_any(x, 1), {0}));
  EXPECT_TRUE(gives(reduce_all(x, 1), {1}));
  EXPECT_TRUE(gives(reduce_mean(x, 1), {kNan}));
  EXPECT_TRUE(gives(reduce_var(x, 1), {kNan}));
  EXPECT_TRUE(gives(reduce_norm(x, 1), {0}));
  EXPECT_TRUE(gives(reduce_logsumexp(x, 1), {-kInf}));
  EXPECT_TRUE(gives(reduce_max(x, 1, {.initial = -3}), {-3}));
  EXPECT_TRUE(gives(reduce_min(cast(x, DType::i32), 1, {.initial = 7}), {7}));
  EXPECT_TRUE(gives(reduce_max(x, 0), {}));
  EXPECT_ERROR(reduce_max(x, 1), "give `initial`");
  EXPECT_ERROR(argmin(x), "is empty");
  const Node fed = placeholder("fed", {Dim::dynamic()});
  EXPECT_ERROR(evaluate(reduce_min(fed), {{fed, Tensor::zeros({0})}}), "give `initial`");
}

TEST(SlowReduction, LongSumsStayExactAlongEveryAxis) {
  constexpr int64_t kCount = int64_t{1} << 25;
  EXPECT_TRUE(gives(reduce_mean(filled({kCount}, 1)), {1}));
  EXPECT_TRUE(is_near(evaluate(reduce_mean(filled({kCount, 3}, 1), 0)), vector_of({1, 1, 1})));
  EXPECT_TRUE(gives(reduce_mean(filled({kCount / 4, 2, 4}, 0.1), {0, 2}), {0.1, 0.1}, 2e-7));
  EXPECT_EQ(evaluate(slice(cumsum(filled({kCount}, 1)), 0, -1, kCount)).item<int64_t>(), kCount);
}

TEST(SlowReduction, IndicesHaveSixtyFourBits) {
  constexpr int64_t kRow = (int64_t{1} << 30) + 16;
  Tensor data = Tensor::full({2, kRow}, 1, DType::u8);
  data.data<uint8_t>()[2 * kRow - 3] = 7;
  const Node x = placeholder("x", data.shape(), DType::u8);
  const Node last = constant(Tensor::full({}, 2 * kRow - 3, DType::i64));
  const Tensors results = Executor().compile(
      {x}, {reduce_sum(x), argmax(x), reduce_max(x, 1), gather(flatten(x), last), x + 1})({data});
  EXPECT_EQ(results[0].item<int64_t>(), 2 * kRow + 6);
  EXPECT_EQ(results[1].item<int64_t>(), 2 * kRow - 3);
  EXPECT_TRUE(is_near(results[2], {{2}, {1, 7}}));
  EXPECT_EQ(results[3].item<int>(), 7);
  EXPECT_EQ(results[4].data<uint8_t>()[2 * kRow - 3], 8);
}

TEST(Reduction, HalfTypesAccumulateAndDivideInF32) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    EXPECT_EQ(reduce_sum(filled({4096}, 1, dtype)).dtype(), dtype);
    EXPECT_TRUE(gives(reduce_sum(filled({4096}, 1, dtype)), {4096}));
    EXPECT_TRUE(gives(sum_to_shape(filled({4096}, 1, dtype), {}), {4096}));
    EXPECT_TRUE(gives(reduce_mean(filled({100000}, 1, dtype)), {1}));
    EXPECT_TRUE(gives(reduce_norm(filled({4}, 512, dtype)), {1024}));
  }
}

TEST(Reduction, ResultDtypes) {
  for (const DType dtype : {DType::boolean, DType::u8, DType::i32}) {
    const Node x = filled({300}, 1, dtype);
    EXPECT_EQ(reduce_sum(x).dtype(), DType::i64);
    EXPECT_EQ(reduce_prod(x).dtype(), DType::i64);
    EXPECT_EQ(reduce_mean(x).dtype(), DType::f64);
    EXPECT_EQ(reduce_max(x).dtype(), dtype);
    EXPECT_TRUE(gives(reduce_sum(x), {300}));
    EXPECT_TRUE(gives(reduce_sum(x, {.dtype = DType::u8}), {300 - 256}));
  }
  EXPECT_TRUE(gives(reduce_sum(given({0x1p24, 1}), {.dtype = DType::f64}), {0x1p24 + 1}));
}

TEST(Reduction, VarianceIsExactFarFromZero) {
  const Node x = given({40000, 40001, 40002, 40003});
  EXPECT_TRUE(gives(reduce_var(x), {1.25}));
  EXPECT_TRUE(gives(reduce_var(x, {.ddof = 4}), {kNan}));
  EXPECT_TRUE(gives(reduce_std(x, {.ddof = 5}), {kNan}));
  EXPECT_TRUE(gives(reduce_var(filled({1001, 2}, 0.1), 0), {0, 0}));
  const Tensor many = random_tensor({3000, 20}, 1, DType::f32, 1e6, 1e6 + 4);
  const auto variance = [](const Values& values) { return reference::variance(values); };
  EXPECT_TRUE(gives(reduce_var(given(many), 0),
                    reference::reduce(to_array(many), {0}, false, variance).values, 1e-6));
}

TEST(Reduction, ANanAtAnyPositionWins) {
  for (const int64_t length : {1, 4, 7, 37, 100}) {
    Tensor data = Tensor::zeros({length, length});
    for (int64_t i = 0; i < length; ++i) data.data<float>()[i * length + i] = NAN;
    const Node x = given(data);
    for (const int axis : {0, 1}) {
      EXPECT_TRUE(gives(reduce_max(x, axis), Values(length, kNan)));
      EXPECT_TRUE(gives(reduce_min(x, axis, {.initial = -1}), Values(length, kNan)));
      EXPECT_TRUE(gives(reduce_logsumexp(x, axis), Values(length, kNan)));
      EXPECT_TRUE(gives(argmax(x, axis), counting({length}).to_vector<double>()));
    }
  }
}

TEST(Reduction, LogSumExpAtTheEdges) {
  EXPECT_TRUE(gives(reduce_logsumexp(given({-kInf, -kInf})), {-kInf}));
  EXPECT_TRUE(gives(reduce_logsumexp(given({kInf, 0})), {kInf}));
  EXPECT_TRUE(gives(reduce_logsumexp(given({kInf, -kInf, kInf})), {kInf}));
  EXPECT_TRUE(gives(reduce_logsumexp(given({kInf, kNan})), {kNan}));
  EXPECT_TRUE(gives(reduce_logsumexp(given({-kInf, 3})), {3}));
  EXPECT_TRUE(gives(reduce_logsumexp(given({1000, 1000})), {1000 + std::log(2)}, 1e-7));
  Tensor long_row = Tensor::full({100000}, -kInf);
  long_row.data<float>()[77777] = 5;
  EXPECT_TRUE(gives(reduce_logsumexp(given(long_row)), {5}));
}

}  // namespace
}  // namespace weft
