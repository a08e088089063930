#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/inspect/compare.h>
#include <weft/inspect/compare_devices.h>
#include <weft/inspect/feeds.h>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace weft {

using namespace detail;

namespace {

// In the order in which they are computed.
std::vector<Node> computed_values(const Subgraph& graph) {
  std::vector<Node> nodes;
  for (const Node& node : graph.order.nodes) {
    if (graph.is_computed(node) && bundle_op(node) == nullptr) nodes.push_back(node);
  }
  return nodes;
}

double usual_tolerance_for(const std::vector<Node>& nodes) {
  double tolerance = 1e-9;
  for (const Node& node : nodes) {
    if (node.dtype() == DType::f32) tolerance = std::max(tolerance, 1e-4);
    if (is_half(node.dtype())) tolerance = 3e-2;
  }
  return tolerance;
}

double largest_finite_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.to_vector<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

class DevicePair {
 public:
  struct Disagreement {
    size_t position;
    std::string how;
  };

  DevicePair(const Executor& source, const Signature& signature, const Device& device,
             const Device& reference)
      : inputs_(signature.inputs), tested_({.device = device}), reference_({.device = reference}) {
    for (const Node& variable : signature.variables) {
      const Tensor value = source.get(variable);
      tested_.set(variable, value);
      reference_.set(variable, value);
    }
  }

  std::optional<Disagreement> first_among(const std::vector<Node>& nodes,
                                          const std::vector<Tensor>& feeds, double tolerance) {
    const std::vector<Tensor> expected = reference_.compile(inputs_, nodes)(feeds);
    const std::vector<Tensor> actual = tested_.compile(inputs_, nodes)(feeds);
    for (size_t position = 0; position < nodes.size(); ++position) {
      const Tensor& wanted = expected[position];
      const double allowed =
          is_float(wanted.dtype()) ? tolerance * largest_finite_magnitude(wanted) : 0;
      if (const auto how = describe_difference(actual[position], wanted, allowed))
        return Disagreement{position, *how};
    }
    return std::nullopt;
  }

 private:
  std::vector<Node> inputs_;
  Executor tested_;
  Executor reference_;
};

}  // namespace

DeviceComparison compare_devices(const Executor& executor, const Device& device,
                                 const std::vector<Node>& outputs, const Feeds& feeds,
                                 const DeviceComparisonOptions& options, SourceLocation location) {
  const Signature signature = call("compare_devices", location, [&] {
    const double given = options.tolerance.value_or(0);
    if (!(given >= 0 && given < 1))
      fail("the tolerance is {}, but must be from 0 to below 1", given);
    return signature_for(feeds, outputs);
  });
  const std::vector<Node> nodes = computed_values(signature.graph);
  const double tolerance = options.tolerance.value_or(usual_tolerance_for(nodes));
  DevicePair devices(executor, signature, device, options.reference);
  const auto in_outputs = devices.first_among(outputs, values_of(feeds), tolerance);
  if (!in_outputs) return {.text = fmt::format("the devices agree, within {}", tolerance)};

  const auto anywhere = devices.first_among(nodes, values_of(feeds), tolerance);
  if (!anywhere) {
    return {.agrees = false,
            .text = fmt::format("output {} differs, but not when every value is kept, so look at "
                                "the fused kernels of its plan: {}",
                                in_outputs->position, in_outputs->how)};
  }
  const Node& culprit = nodes[anywhere->position];
  const Node& producer = producer_of(culprit);
  return {false, culprit,
          fmt::format("the first op that differs is {}: {}",
                      describe_call(producer.origin(), producer.op().name()), anywhere->how)};
}

std::ostream& operator<<(std::ostream& out, const DeviceComparison& comparison) {
  return out << comparison.text;
}

}  // namespace weft
