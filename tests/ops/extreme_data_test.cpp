// Each row of the op table on awkward data, against the same graph in f64, where that data is tame.
#include "ops/op_table.h"

namespace weft {
namespace {

/// Replaces the elements of a row's first input, which lie within [-2, 2].
struct DataKind {
  const char* name;
  double (*element)(double ordinary, size_t index);
  /// Errors count beside the largest result, or beside this if that is smaller.
  double least_scale;
  /// The families of rows that have no such answer there.
  std::vector<std::string> exempt = {};
};

double infinity_once(double x, size_t index) { return index == 1 ? kInf : x; }

std::vector<DataKind> data_kinds() {
  // A plain sum overflows on its way as in NumPy, in gradients too, and so do these losses' terms.
  const std::vector<std::string> sums{"sum", "multiply", "batch_norm_inference", "cross_entropy",
                                      "binary_cross_entropy_with_logits_weighted"};
  // These have no limit, reach it too slowly to tell, or subtract inf from itself as in NumPy.
  const std::vector<std::string> limitless{
      "remainder", "sin",        "cos",      "cast_to_f64",        "log", "log1p", "var",
      "std",       "layer_norm", "rms_norm", "batch_norm_training"};
  // As in PyTorch, a logit of inf gives NaN.
  std::vector<std::string> nan_at_infinity{"softmax", "log_softmax", "cross_entropy"};
  nan_at_infinity.insert(nan_at_infinity.end(), limitless.begin(), limitless.end());
  return {{"constant", [](double, size_t) { return 1000.1; }, 1},
          {"far from 0", [](double x, size_t) { return 1e4 + x / 100; }, 1},
          {"squares overflow", [](double x, size_t) { return x * 2e19; }, 1},
          {"near overflow", [](double x, size_t) { return x * 1.7e38; }, 1, sums},
          {"squares underflow", [](double x, size_t) { return x * 1e-25; }, 1e-30},
          {"all sizes", [](double x, size_t i) { return x * (i / 2 % 2 == 0 ? 1e30 : 1e-30); }, 1},
          {"zeros", [](double x, size_t) { return std::copysign(0.0, x); }, 1},
          {"inf", infinity_once, 1, nan_at_infinity},
          {"-inf", [](double x, size_t i) { return -infinity_once(x, i); }, 1, limitless}};
}

// The value, and the gradients of a weighted sum of it.
Function value_and_gradients(const OpCase& row, DType dtype) {
  Nodes inputs;
  Nodes floats;
  for (const OpInput& input : row.inputs) {
    inputs.push_back(placeholder("x", input.shape, is_float(input.dtype) ? dtype : input.dtype));
    if (is_float(input.dtype)) floats.push_back(inputs.back());
  }
  const Node y = row.build(inputs);
  Nodes outputs{y};
  if (y.dtype() == dtype) {
    const Tensor weights = random_tensor(y.shape(), 3, DType::bf16, 1, 2).astype(dtype);
    std::ranges::copy(vjp(y, floats, constant(weights)), std::back_inserter(outputs));
  }
  return Executor().compile(inputs, outputs);
}

Tensors ordinary_feeds(const OpCase& row, DType dtype) {
  Tensors feeds;
  for (const OpInput& input : row.inputs) {
    const DType type = is_float(input.dtype) ? dtype : input.dtype;
    feeds.push_back(random_tensor(input.shape, 7 + feeds.size(), type, input.low, input.high));
  }
  return feeds;
}

// An infinity becomes a finite number beyond f32, so that the result is the limit there.
Tensors in_f64(Tensors feeds) {
  for (Tensor& feed : feeds) {
    if (!is_float(feed.dtype())) continue;
    feed = feed.astype(DType::f64);
    for (double& value : feed.data<double>()) value = std::clamp(value, -1e100, 1e100);
  }
  return feeds;
}

testing::AssertionResult matches_wide(const Tensor& narrow, const Tensor& wide, double tolerance,
                                      double least_scale) {
  const Values actual = narrow.to_vector<double>();
  const Values expected = wide.astype(narrow.dtype()).to_vector<double>();
  double scale = least_scale;
  for (const double value : expected) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || std::isnan(expected[i])) continue;
    if (std::abs(actual[i] - expected[i]) <= tolerance * scale) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

bool is_of_family(const OpCase& row, const std::string& family) {
  return row.name == family || row.name.starts_with(family + "_");
}

OpCases rows_of_floats(std::initializer_list<OpCases (*)()> tables) {
  OpCases rows;
  for (const auto table : tables) {
    std::ranges::copy_if(table(), std::back_inserter(rows), [](const OpCase& row) {
      return !row.inputs.empty() && is_float(row.inputs[0].dtype);
    });
  }
  return rows;
}

TEST(ExtremeData, F32GivesWhatF64DoesWhereverThatFits) {
  for (const OpCase& row :
       rows_of_floats({elementwise_cases, reduction_cases, loss_cases, sequence_cases})) {
    // The rounding errors of its gradients grow with the queries, in any dtype.
    if (is_of_family(row, "attention")) continue;
    // Its probabilities must lie in [0, 1].
    if (row.inputs[0].low >= 0 && row.inputs[0].high <= 1) continue;
    const Function narrow = value_and_gradients(row, DType::f32);
    const Function wide = value_and_gradients(row, DType::f64);
    for (const DataKind& kind : data_kinds()) {
      const auto exempts = [&](const std::string& family) { return is_of_family(row, family); };
      if (std::ranges::any_of(kind.exempt, exempts)) continue;
      Tensors feeds = ordinary_feeds(row, DType::f32);
      for (size_t index = 0; float& value : feeds[0].data<float>()) {
        value = static_cast<float>(kind.element(value, index++));
      }
      const Tensors actual = narrow(feeds);
      const Tensors expected = wide(in_f64(feeds));
      for (size_t output = 0; output < std::min(actual.size(), expected.size()); ++output) {
        EXPECT_TRUE(matches_wide(actual[output], expected[output], 1e-5, kind.least_scale))
            << row.name << " on " << kind.name << ", output " << output;
      }
    }
  }
}

TEST(ExtremeData, HalfTypesRoundValuesAndGradientsOnlyOnce) {
  for (const OpCase& row :
       rows_of_floats({elementwise_cases, function_cases, reduction_cases, loss_cases})) {
    // These are several ops, or change the dtype.
    if (row.name == "multiply_by_itself" || is_of_family(row, "cast")) continue;
    const Function single = value_and_gradients(row, DType::f32);
    for (const DType dtype : {DType::f16, DType::bf16}) {
      Tensors feeds = ordinary_feeds(row, dtype);
      const Tensors actual = value_and_gradients(row, dtype)(feeds);
      for (Tensor& feed : feeds) {
        if (is_float(feed.dtype())) feed = feed.astype(DType::f32);
      }
      const Tensors expected = single(feeds);
      for (size_t output = 0; output < actual.size(); ++output) {
        EXPECT_TRUE(is_near(actual[output], expected[output].astype(actual[output].dtype())))
            << row.name << " in " << dtype << ", output " << output;
      }
    }
  }
}

}  // namespace
}  // namespace weft
