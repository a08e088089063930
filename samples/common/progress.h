#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace samples {

/// A stretch of training steps: a bar while it runs, on a terminal only, and one line at its end.
class Progress {
 public:
  Progress(std::string label, int64_t steps);
  ~Progress();

  void advance(double loss);
  /// Prints the mean loss, the time taken and `note`.
  void finish(const std::string& note = "");

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();

  std::string label_;
  int64_t steps_;
  int64_t done_ = 0;
  double total_loss_ = 0;
  bool is_terminal_;
  bool bar_shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_;
};

}  // namespace samples
