#pragma once

#include <weft/runtime/executor.h>

#include <iosfwd>
#include <optional>
#include <string>

namespace weft {

struct DeviceComparisonOptions {
  Device reference = Device::cpu();
  /// The largest difference in a float tensor, as a share of the reference's largest finite
  /// magnitude in it. By default it follows the narrowest float type in the graph: 1e-9 for f64,
  /// 1e-4 for f32 and 3e-2 for the half types. Other dtypes must be equal.
  std::optional<double> tolerance = {};
};

struct DeviceComparison {
  bool agrees = true;
  Node culprit = {};  ///< The first node that differs, if one can be named.
  std::string text = {};

  explicit operator bool() const { return agrees; }
};

/// Computes `outputs` on `device` and on the reference, from the variables in `executor`, which
/// does not change. If they differ, it computes every value in between on both, all at once, and
/// names the first op that differs.
DeviceComparison compare_devices(const Executor& executor, const Device& device,
                                 const std::vector<Node>& outputs, const Feeds& feeds = {},
                                 const DeviceComparisonOptions& options = {},
                                 SourceLocation location = SourceLocation::here());

/// Prints its text.
std::ostream& operator<<(std::ostream& out, const DeviceComparison& comparison);

}  // namespace weft
