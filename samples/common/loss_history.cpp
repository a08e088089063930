#include "common/loss_history.h"

#include <weft/graph/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

namespace samples {
namespace {

constexpr size_t kMostSums = 512;

}  // namespace

void LossHistory::add(double loss) {
  if (steps_ % steps_per_sum_ == 0) {
    if (sums_.size() == kMostSums) {
      for (size_t at = 0; at < kMostSums / 2; ++at) sums_[at] = sums_[2 * at] + sums_[2 * at + 1];
      sums_.resize(kMostSums / 2);
      steps_per_sum_ *= 2;
    }
    sums_.push_back(0);
  }
  sums_.back() += loss;
  ++steps_;
  unreported_loss_ += loss;
  ++unreported_steps_;
}

std::vector<LossPoint> LossHistory::curve() const {
  std::vector<LossPoint> points;
  int64_t done = 0;
  for (const double sum : sums_) {
    const int64_t count = std::min(steps_per_sum_, steps_ - done);
    done += count;
    points.push_back({done, sum / static_cast<double>(count)});
  }
  return points;
}

void LossHistory::mark_reported() {
  unreported_steps_ = 0;
  unreported_loss_ = 0;
}

std::string LossHistory::print() const {
  return fmt::format("{} {} {} {} {}", steps_, steps_per_sum_, unreported_steps_, unreported_loss_,
                     fmt::join(sums_, " "));
}

LossHistory LossHistory::parse(const std::string& text) {
  LossHistory history;
  std::istringstream in(text);
  in >> history.steps_ >> history.steps_per_sum_ >> history.unreported_steps_ >>
      history.unreported_loss_;
  const bool counts_fit = in && history.steps_per_sum_ > 0 && history.unreported_steps_ >= 0 &&
                          history.unreported_steps_ <= history.steps_;
  for (double sum = 0; in >> sum;) history.sums_.push_back(sum);
  const int64_t steps = history.steps_;
  if (!counts_fit || !in.eof() ||
      std::ssize(history.sums_) != (steps == 0 ? 0 : (steps - 1) / history.steps_per_sum_ + 1)) {
    throw weft::Error("the checkpoint's history of losses is damaged");
  }
  return history;
}

}  // namespace samples
