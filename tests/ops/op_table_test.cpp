#include "ops/op_table.h"

#include "ops/op_instance.h"
#include "support/unrolled.h"

namespace weft {

void PrintTo(const OpCase& row, std::ostream* out) { *out << row.name; }  // NOLINT(*-naming)

namespace {

void expect_near(const Tensors& actual, const Tensors& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t index = 0; index < actual.size(); ++index) {
    EXPECT_TRUE(is_near(actual[index], expected[index], tolerance)) << "output " << index;
  }
}

class OpTable : public testing::TestWithParam<OpCase> {};

TEST_P(OpTable, MatchesTheReference) {
  const OpCase& row = GetParam();
  // For the half types, one rounding of the result and some room for its inputs' condition.
  for (const auto& [dtype, tolerance] : {std::pair{DType::f64, 1e-13},
                                         {DType::f32, 5e-6},
                                         {DType::f16, 1e-3},
                                         {DType::bf16, 8e-3}}) {
    const Instance instance(row, dtype);
    reference::Arrays arrays;
    std::ranges::transform(instance.feeds, std::back_inserter(arrays), to_array);
    const Node y = row.build(instance.inputs);
    const reference::Array expected = row.expected(arrays);
    EXPECT_EQ(y.shape(), Shape(expected.dims));
    EXPECT_TRUE(is_near(instance.run(y)[0], expected, tolerance)) << dtype;
  }
}

TEST_P(OpTable, DerivativesMatchFiniteDifferencesToThirdOrder) {
  constexpr double kStep = 1e-6;
  Instance instance(GetParam(), DType::f64);
  const Node y = GetParam().build(instance.inputs);
  Node scalar = Instance::probe(cast(y, DType::f64));
  for (int order = 1; order <= 3; ++order) {
    const Nodes grads = gradients(scalar, instance.floats);
    Executor executor;
    const Function value = executor.compile(instance.inputs, {scalar});
    const Tensors analytic = executor.compile(instance.inputs, grads)(instance.feeds);
    scalar = full({}, 0, DType::f64);
    size_t which = 0;
    for (Tensor& feed : instance.feeds) {
      if (!is_float(feed.dtype())) continue;
      reference::Array numeric{feed.shape().extents(), {}};
      for (double& element : feed.data<double>()) {
        const double original = element;
        const auto at = [&](double offset) {
          element = original + offset;
          return value(instance.feeds)[0].item<double>();
        };
        numeric.values.push_back((at(kStep) - at(-kStep)) / (2 * kStep));
        element = original;
      }
      EXPECT_TRUE(is_near(analytic[which], numeric, 1e-6))
          << "order " << order << ", input " << which;
      scalar += reduce_sum(grads[which] * constant(random_tensor(feed.shape(), order, DType::f64)));
      ++which;
    }
  }
}

TEST_P(OpTable, PassesTheGradientCheckerInEachDtype) {
  for (const DType dtype : {DType::f64, DType::f32, DType::f16, DType::bf16}) {
    const Instance instance(GetParam(), dtype);
    if (instance.floats.empty()) continue;
    Feeds feeds;
    for (const Node& x : instance.inputs) feeds.emplace_back(x, instance.feeds[feeds.size()]);
    const Node y = cast(GetParam().build(instance.inputs), dtype);
    const GradientCheck check = check_gradients(y, instance.floats, feeds, {.order = 2});
    EXPECT_TRUE(check.ok) << dtype << ": " << check;
    EXPECT_EQ(check.skipped, 0) << dtype;
  }
}

TEST_P(OpTable, GivesUnderVmapWhatItGivesForEachRow) {
  const OpCase& row = GetParam();
  const size_t count = row.inputs.size();
  // Each input has rows by itself, and then all have.
  for (size_t alone = count > 1 ? 0 : 1; alone <= count && count > 0; ++alone) {
    const auto has_rows = [&](size_t input) { return alone == count || alone == input; };
    OpCase batched = row;
    for (size_t input = 0; input < count; ++input) {
      Shape& shape = batched.inputs[input].shape;
      if (has_rows(input)) shape = with_axes_replaced(shape, 0, 0, {3});
    }
    const Instance instance(batched, DType::f64);
    const RowFunction one_row = [&](const Nodes& rows) {
      Nodes inputs = instance.inputs;
      for (size_t input = 0, next = 0; input < count; ++input) {
        if (has_rows(input)) inputs[input] = rows[next++];
      }
      return Nodes{row.build(inputs)};
    };
    const Nodes xs = alone == count ? instance.inputs : Nodes{instance.inputs[alone]};
    SCOPED_TRACE(alone);
    expect_near(instance.run(vmap(one_row, xs)[0]), instance.run(unrolled_vmap(one_row, xs)[0]),
                1e-12);
  }
}

TEST_P(OpTable, OptionsViewsAndDynamicShapesChangeNothing) {
  constexpr double kTolerance = 1e-13;
  const OpCase& row = GetParam();
  const Instance plain(row, DType::f64);
  const Tensors expected = plain.run(row.build(plain.inputs));
  for (const ExecutorOptions& options : all_options()) {
    SCOPED_TRACE(describe(options));
    expect_near(plain.run(row.build(plain.inputs), options), expected, kTolerance);
  }

  // The same values, but column-major, backwards along one axis, and at an offset.
  Nodes views;
  for (const Node& x : plain.inputs) {
    if (x.shape().rank() == 0) {
      views.push_back(x);
      continue;
    }
    const Node stored = transpose(flip(x, 0));
    const Node twice = concat({stored, stored}, 0);
    views.push_back(flip(transpose(slice(twice, 0, dim(stored, 0), dim(twice, 0))), 0));
  }
  {
    SCOPED_TRACE("views");
    expect_near(plain.run(row.build(views)), expected, kTolerance);
  }

  const auto bounded = [](const Shape& shape) {
    std::vector<Dim> dims;
    for (const Dim& length : shape.dims()) dims.push_back(Dim::dynamic(0, length.value() + 3));
    return Shape(dims);
  };
  const auto unknown = [](const Shape& /*shape*/) { return Shape::unknown_rank(); };
  for (const Instance& vague :
       {Instance(row, DType::f64, bounded), Instance(row, DType::f64, unknown)}) {
    SCOPED_TRACE("dynamic shapes");
    expect_near(vague.run(row.build(vague.inputs)), expected, kTolerance);
  }
}

INSTANTIATE_TEST_SUITE_P(All, OpTable, testing::ValuesIn(all_cases()),
                         [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace weft
