#include <weft/graph/bundle.h>
#include <weft/graph/op_context.h>

#include "support/helpers.h"

namespace weft::detail {
namespace {

/// Gives sin(x), cos(x) and the number of elements, from one kernel.
class SinCos final : public BundleOp {
 public:
  /// Any `slope` but 1 makes the gradient through the cosine wrong.
  SinCos(std::shared_ptr<int> calls, double slope) : calls_(std::move(calls)), slope_(slope) {}

  std::string name() const override { return "SinCos"; }

  size_t result_count() const override { return 3; }

  TensorType infer_result(size_t index, const ShapeContext& context) const override {
    return index < 2 ? TensorType{context.shape(0), context.dtype(0)} : TensorType{{}, DType::i64};
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    const View& x = context.input(0);
    const auto function = [calls = calls_](std::span<const Tensor> inputs,
                                           std::span<Tensor> outputs) {
      ++*calls;
      Values sines = inputs[0].to_vector<double>();
      Values cosines = sines;
      for (double& value : sines) value = std::sin(value);
      for (double& value : cosines) value = std::cos(value);
      outputs[0] = tensor(inputs[0].shape(), sines, inputs[0].dtype());
      outputs[1] = tensor(inputs[0].shape(), cosines, inputs[0].dtype());
      outputs[2].data<int64_t>()[0] = inputs[0].size();
    };
    return OpContext::of(context).host(
        {x}, {{x.dims, x.dtype}, {x.dims, x.dtype}, {{}, DType::i64}}, function);
  }

  Nodes gradient_of_results(const Node& bundle, const BundleGradient& pass) const override {
    const Nodes& arrived = pass.arrived;
    const Nodes results = results_of(bundle);
    Node gradient = zeros_like(bundle.inputs()[0]);
    if (arrived[0].has_value()) gradient += arrived[0] * results[1];
    if (arrived[1].has_value()) gradient -= slope_ * arrived[1] * results[0];
    return {gradient};
  }

 private:
  std::shared_ptr<int> calls_;
  double slope_;
};

class Bundle : public testing::Test {
 protected:
  Nodes sin_cos(const Node& x, double slope = 1) {
    return make_bundle(std::make_shared<SinCos>(calls, slope), {x});
  }

  std::shared_ptr<int> calls = std::make_shared<int>(0);
  Node angles = given({0.5, -1}, DType::f64);
};

TEST_F(Bundle, GivesEachResultItsOwnTypeFromOneCall) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const Nodes results = sin_cos(x);
  EXPECT_EQ(results[1].shape(), x.shape());
  EXPECT_EQ(results[2].dtype(), DType::i64);
  for (const ExecutorOptions& options : all_options()) {
    const Function f = Executor(options).compile({x}, {results[2], results[1] + 2 * results[0]});
    *calls = 0;
    const Tensors values = f({vector_of({0, 1, 0})});
    EXPECT_EQ(*calls, 1);
    EXPECT_EQ(values[0].item<int>(), 3);
    EXPECT_TRUE(is_near(values[1], vector_of({1, std::cos(1) + 2 * std::sin(1), 1}), 1e-6));
    EXPECT_EQ(f({vector_of({})})[0].item<int>(), 0);
  }
}

TEST_F(Bundle, IsNotComputedForTheShapeOfAResult) {
  const Node x = placeholder("x", {Dim::dynamic()});
  EXPECT_TRUE(gives(zeros_like(sin_cos(x)[1]), {0, 0, 0}, 0, {{x, vector_of({1, 2, 3})}}));
  EXPECT_EQ(*calls, 0);
}

TEST_F(Bundle, HasDerivativesOfEveryOrderInBothModes) {
  const Nodes results = sin_cos(angles);
  const Node half_sine = results[0] * results[1];  // sin(2x) / 2
  const Values slope{std::cos(1), std::cos(-2)};
  EXPECT_TRUE(gives(derivative(half_sine, angles), slope, 1e-12));
  EXPECT_TRUE(gives(jvp(half_sine, {angles}, {ones_like(angles)}), slope, 1e-12));
  EXPECT_TRUE(gives(derivative(results[1], angles), {-std::sin(0.5), std::sin(1)}, 1e-12));
  *calls = 0;
  EXPECT_TRUE(is_near(evaluate(derivative(half_sine, angles, 3)),
                      vector_of({-4 * slope[0], -4 * slope[1]}, DType::f64), 1e-12));
  EXPECT_EQ(*calls, 1);
}

TEST_F(Bundle, IsCheckedAndBlamedLikeAnyOp) {
  const Node x = given({0.5, -1});
  const auto check = [&](double slope) {
    const Nodes results = sin_cos(exp(x), slope);
    return check_gradients(reduce_sum(results[0] + square(results[1])), {x});
  };
  EXPECT_TRUE(check(1).ok) << check(1);
  const GradientCheck wrong = check(1.5);
  EXPECT_FALSE(wrong.ok);
  EXPECT_THAT(wrong.report, testing::HasSubstr("SinCos"));
}

TEST_F(Bundle, IsNamedByTheSearchForANan) {
  Executor careful({.check_finite = CheckFinite::results});
  EXPECT_ERROR(careful.evaluate(sin_cos(constant(vector_of({kInf})))[1] + 1),
               "SinCos gave NaN, where input 0 is inf");
  EXPECT_ERROR(careful.evaluate(sin_cos(log(angles))[1]), "Log gave NaN");
}

}  // namespace
}  // namespace weft::detail
