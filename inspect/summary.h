#pragma once

#include <weft/runtime/executor.h>

#include <iosfwd>
#include <string>
#include <vector>

namespace weft {

struct TensorSummary {
  std::string name;
  Shape shape = {};
  // Of the finite elements. Without any, the range is NaN.
  double norm = 0;
  double min = 0;
  double max = 0;
  double zero_share = 0;  ///< From 0 to 1, of all elements.
  int64_t nans = 0;
  int64_t infinities = 0;
};

TensorSummary summarize(const std::string& name, const Tensor& tensor);

struct GradientSummary {
  std::vector<TensorSummary> rows;

  /// One line for each row.
  std::string table() const;
};

/// The gradient of the scalar `loss` at each of its trainable variables, from their values in
/// `executor`, which does not change. A NaN is counted here, whatever its `check_finite`.
GradientSummary summarize_gradients(const Executor& executor, const Operand& loss,
                                    const Feeds& feeds = {});

/// Prints the table.
std::ostream& operator<<(std::ostream& out, const GradientSummary& summary);

}  // namespace weft
