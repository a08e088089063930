#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/loss_plot.h"

namespace samples {

/// The losses of a run so far. Neighbouring steps are averaged, so it stays small in any run.
class LossHistory {
 public:
  void add(double loss);
  int64_t steps() const { return steps_; }
  std::vector<LossPoint> curve() const;

  /// The steps since `mark_reported`, and the sum of their losses.
  int64_t unreported_steps() const { return unreported_steps_; }
  double unreported_loss() const { return unreported_loss_; }
  void mark_reported();

  /// Text that `parse` restores exactly.
  std::string print() const;
  static LossHistory parse(const std::string& text);

 private:
  int64_t steps_ = 0;
  int64_t steps_per_sum_ = 1;
  std::vector<double> sums_;
  int64_t unreported_steps_ = 0;
  double unreported_loss_ = 0;
};

}  // namespace samples
