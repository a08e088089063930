#include "common/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/command_line.h"

namespace samples {

Progress::Progress(std::string label, int64_t steps, int64_t done, double total_loss)
    : label_(std::move(label)),
      steps_(steps),
      done_(done),
      total_loss_(total_loss),
      // mpirun gives its ranks a terminal even when it writes to a pipe.
      is_terminal_(isatty(STDOUT_FILENO) != 0 && !is_launched_as_rank()) {}

Progress::~Progress() { erase_bar(); }

void Progress::advance(double loss) {
  constexpr int64_t kWidth = 30;
  ++done_;
  total_loss_ += loss;
  if (!is_terminal_ || Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(50);
  const std::string filled(std::min(kWidth, kWidth * done_ / steps_), '#');
  fmt::print("\r{} [{:.<{}}] {}/{}  loss {:.4g}\x1b[K", label_, filled, kWidth, done_, steps_,
             total_loss_ / static_cast<double>(done_));
  std::fflush(stdout);
  bar_shown_ = true;
}

void Progress::finish(const std::string& note) {
  erase_bar();
  const std::chrono::duration<double> taken = Clock::now() - start_;
  fmt::print("{}  loss {:.4g}  {:.1f} s{}{}\n", label_, total_loss_ / static_cast<double>(done_),
             taken.count(), note.empty() ? "" : "  ", note);
}

void Progress::erase_bar() {
  if (!bar_shown_) return;
  std::fputs("\r\x1b[K", stdout);
  std::fflush(stdout);
  bar_shown_ = false;
}

}  // namespace samples
