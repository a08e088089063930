// Exporters spell one function in many ways. A run of smooth elementwise ops is known by its values
// at a few points instead.
#pragma once

#include <weft/onnx/load/producers.h>

#include <functional>

namespace weft::detail::onnx {

/// A value as an elementwise function of one other.
class Curve {
 public:
  /// One for each node that `y` is such a function of, the nearest first.
  static std::vector<Curve> behind(const Node& y, const Producers& producers);

  const Node& source() const { return source_; }
  /// The values after the source, up to `y`.
  Nodes steps() const { return {steps_.rbegin(), steps_.rend()}; }

  double at(double x) const;
  /// The largest difference from `function` at these points, in units of the dtype's precision.
  double distance(const std::function<double(double)>& function,
                  std::span<const double> points) const;
  /// Whether that is no more than rounded constants explain.
  bool matches(const std::function<double(double)>& function, std::span<const double> points) const;

 private:
  Curve(Node source, Nodes steps, const Producers& producers)
      : source_(std::move(source)), steps_(std::move(steps)), producers_(&producers) {}

  Node source_;
  Nodes steps_;  // The last one first.
  const Producers* producers_;
};

}  // namespace weft::detail::onnx
