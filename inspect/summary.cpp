#include <weft/autodiff/gradients.h>
#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/printable.h>
#include <weft/inspect/feeds.h>
#include <weft/inspect/summary.h>

#include <cmath>
#include <ostream>

namespace weft {

using namespace detail;

TensorSummary summarize(const std::string& name, const Tensor& tensor) {
  TensorSummary summary{.name = name, .shape = tensor.shape(), .min = NAN, .max = NAN};
  const std::vector<double> values = tensor.to_vector<double>();
  for (const double value : values) {
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? summary.nans : summary.infinities);
      continue;
    }
    // Squares could overflow.
    summary.norm = std::hypot(summary.norm, value);
    summary.min = std::fmin(summary.min, value);
    summary.max = std::fmax(summary.max, value);
  }
  summary.zero_share = static_cast<double>(std::ranges::count(values, 0)) /
                       static_cast<double>(std::max<int64_t>(tensor.size(), 1));
  return summary;
}

std::string GradientSummary::table() const {
  size_t name_width = 8;
  size_t shape_width = 5;
  for (const TensorSummary& row : rows) {
    name_width = std::max(name_width, printable(row.name).size());
    shape_width = std::max(shape_width, to_string(row.shape).size());
  }
  std::string text =
      fmt::format("{:<{}}  {:<{}} {:>10} {:>10} {:>10} {:>7} {:>7} {:>7}\n", "variable", name_width,
                  "shape", shape_width, "norm", "min", "max", "zeros", "NaN", "inf");
  for (const TensorSummary& row : rows) {
    text += fmt::format("{:<{}}  {:<{}} {:10.3g} {:10.3g} {:10.3g} {:6.1f}% {:7} {:7}\n",
                        printable(row.name), name_width, row.shape, shape_width, row.norm, row.min,
                        row.max, 100 * row.zero_share, row.nans, row.infinities);
  }
  return text;
}

GradientSummary summarize_gradients(const Executor& executor, const Operand& loss,
                                    const Feeds& feeds) {
  const auto on_behalf = [&](const auto& body) {
    return call("summarize_gradients", loss.location, body);
  };
  const std::vector<Node> weights = on_behalf([&] { return trainable_variables(loss); });
  std::vector<Node> outputs = gradients(loss, weights);
  // With the loss, the random draws are those of a training step.
  outputs.push_back(loss);
  const Signature signature = on_behalf([&] { return signature_for(feeds, outputs); });

  Executor unchecked;
  for (const Node& variable : signature.variables) unchecked.set(variable, executor.get(variable));
  const std::vector<Tensor> values = unchecked.compile(signature.inputs, outputs)(values_of(feeds));
  GradientSummary summary;
  for (size_t index = 0; index < weights.size(); ++index) {
    summary.rows.push_back(summarize(name_of(weights[index]), values[index]));
  }
  return summary;
}

std::ostream& operator<<(std::ostream& out, const GradientSummary& summary) {
  return out << summary.table();
}

}  // namespace weft
