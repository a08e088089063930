#pragma once

#include <weft/runtime/executor.h>

#include <iosfwd>
#include <optional>
#include <string>

namespace weft {

struct GradientCheckOptions {
  int order = 1;  ///< Derivatives up to this one are checked.
  /// Supplies the variables and the random streams, and does not change. Without one, they are
  /// those of a fresh executor with `seed`.
  const Executor* executor = nullptr;
  uint64_t seed = 0;  ///< Also for the random directions.
  /// Relative to the gradient. By default it follows the narrowest dtype, and is looser with a host
  /// callback that is not f64.
  std::optional<double> tolerance = {};
  /// The first step of the differences, relative to elements above 1.
  std::optional<double> step = {};
  int64_t max_elementwise = 256;  ///< An `x` of more elements is checked along directions.
  int directions = 8;
};

/// One derivative of an element of `of` by an element of `by`, computed both ways.
struct GradientMismatch {
  Node of;
  Node by;
  /// An element is missing if no single one differs enough, but a random mix of them does.
  std::optional<Extents> of_element = {};
  std::optional<Extents> by_element = {};
  double analytic = 0;  ///< From the gradient rules.
  double numeric = 0;   ///< From finite differences.
};

struct GradientCheck {
  bool ok = false;
  std::string report = {};  ///< What was checked, or what is wrong and where.
  int order = 0;            ///< The order that failed, else the last one.
  double tolerance = 0;
  int64_t compared = 0;  ///< Elements and directions that agreed.
  int64_t moved = 0;     ///< Those of them that were on a kink, and were compared next to it.
  int64_t skipped = 0;   ///< Those for which no step gave a steady difference.
  /// Where the whole gradient is wrong. `by` is one of `xs`.
  std::optional<GradientMismatch> mismatch = {};
  /// Where one rule is wrong. `of` is the op's node, and `by` one of its inputs.
  std::optional<GradientMismatch> culprit = {};

  explicit operator bool() const { return ok; }
};

/// Compares the derivatives of `y`, of any shape, at the float nodes `xs` with finite differences.
/// All of it runs in f64, with random draws and the values of `stop_gradient` held fixed.
[[nodiscard]] GradientCheck check_gradients(const Operand& y, const std::vector<Node>& xs,
                                            const Feeds& feeds = {},
                                            const GradientCheckOptions& options = {});

/// Prints the report.
std::ostream& operator<<(std::ostream& out, const GradientCheck& check);

}  // namespace weft
