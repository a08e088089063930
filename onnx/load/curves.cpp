#include <weft/graph/node_data.h>
#include <weft/onnx/load/curves.h>
#include <weft/onnx/load/sizes.h>

#include <cmath>

namespace weft::detail::onnx {
namespace {

constexpr size_t kMostStepsOfACurve = 12;

using Smooth = double (*)(double, double);

// Only functions without a kink: any other could differ between the points.
Smooth smooth_function(std::string_view type) {
  static const std::map<std::string_view, Smooth> kFunctions{
      {"Add", [](double a, double b) { return a + b; }},
      {"Sub", [](double a, double b) { return a - b; }},
      {"Mul", [](double a, double b) { return a * b; }},
      {"Div", [](double a, double b) { return a / b; }},
      {"Pow", [](double a, double b) { return std::pow(a, b); }},
      {"Neg", [](double a, double) { return -a; }},
      {"Reciprocal", [](double a, double) { return 1 / a; }},
      {"Sqrt", [](double a, double) { return std::sqrt(a); }},
      {"Exp", [](double a, double) { return std::exp(a); }},
      {"Erf", [](double a, double) { return std::erf(a); }},
      {"Tanh", [](double a, double) { return std::tanh(a); }},
      {"Sigmoid", [](double a, double) { return 1 / (1 + std::exp(-a)); }},
  };
  const auto found = kFunctions.find(type);
  return found != kFunctions.end() ? found->second : nullptr;
}

double precision_of(DType dtype) {
  if (dtype == DType::f64) return 0x1p-52;
  if (dtype == DType::f32) return 0x1p-23;
  return dtype == DType::f16 ? 0x1p-10 : 0x1p-7;
}

}  // namespace

std::vector<Curve> Curve::behind(const Node& y, const Producers& producers) {
  std::vector<Curve> curves;
  if (!is_float(y.dtype()) || !y.shape().has_rank()) return curves;
  std::map<uint64_t, Node> frontier{{serial_of(y), y}};
  Nodes steps;
  while (!frontier.empty() && steps.size() < kMostStepsOfACurve) {
    steps.push_back(frontier.extract(std::prev(frontier.end())).mapped());
    const auto made = producers.find(steps.back());
    if (made == producers.end() || smooth_function(made->second.type) == nullptr) break;
    for (const Node& input : made->second.inputs) {
      if (input.has_value() && !only_number(input)) frontier.emplace(serial_of(input), input);
    }
    if (frontier.size() != 1) continue;
    const Node& source = frontier.begin()->second;
    if (source.shape() != y.shape() || source.dtype() != y.dtype()) break;
    curves.push_back({source, steps, producers});
  }
  return curves;
}

double Curve::at(double x) const {
  std::unordered_map<Node, double> values{{source_, x}};
  const auto value_of = [&](const Nodes& inputs, size_t index) {
    if (index >= inputs.size() || !inputs[index].has_value()) return 0.0;
    const std::optional<Number> number = only_number(inputs[index]);
    return number ? number->as<double>() : values.at(inputs[index]);
  };
  for (const Node& step : steps()) {
    const Producer& made = producers_->at(step);
    values[step] = smooth_function(made.type)(value_of(made.inputs, 0), value_of(made.inputs, 1));
  }
  return values.at(steps_.front());
}

double Curve::distance(const std::function<double(double)>& function,
                       std::span<const double> points) const {
  double largest = 0;
  for (const double x : points) {
    const double expected = function(x);
    const double difference =
        std::abs(at(x) - expected) / std::max(std::abs(expected), std::min(std::abs(x), 1.0));
    if (std::isnan(difference)) return INFINITY;
    largest = std::max(largest, difference);
  }
  return largest / precision_of(source_.dtype());
}

bool Curve::matches(const std::function<double(double)>& function,
                    std::span<const double> points) const {
  constexpr double kRoundings = 2;
  return distance(function, points) <= kRoundings;
}

}  // namespace weft::detail::onnx
