#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace samples {

/// A stretch of training steps: a bar while it runs, on a terminal only, and one line at its end.
class Progress {
 public:
  /// A resumed stretch starts with `done` steps, whose losses add up to `total_loss`.
  Progress(std::string label, int64_t steps, int64_t done = 0, double total_loss = 0);
  ~Progress();

  void advance(double loss);
  /// Prints the mean loss, the time taken and `note`.
  void finish(const std::string& note = "");

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();

  std::string label_;
  int64_t steps_;
  int64_t done_;
  double total_loss_;
  bool is_terminal_;
  bool bar_shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_;
};

}  // namespace samples
