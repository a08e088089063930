#include <weft/graph/memory.h>
#include <weft/ops/detail/window_rounds.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {

// Two pairs meet only where their taps and their windows lie the same distance apart, which is then
// a common multiple of the dilation and the stride.
WindowRounds::WindowRounds(const Window& window, const Extents& counts) {
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& along = window[i];
    const int64_t distance = std::lcm(along.stride, along.dilation);
    const Cut by_taps{Side::taps, along.size, distance / along.dilation};
    const Cut by_windows{Side::windows, counts[i], distance / along.stride};
    cuts_.push_back(by_windows.rounds() < by_taps.rounds() ? by_windows : by_taps);
  }
}

int64_t WindowRounds::Cut::rounds() const { return ceil_div(length, together); }

int64_t WindowRounds::count() const {
  int64_t rounds = 1;
  for (const Cut& cut : cuts_) rounds *= cut.rounds();
  return rounds;
}

View WindowRounds::windows_in(int64_t round, const View& view, int first_axis) const {
  return part_of(view, round, Side::windows, first_axis);
}

View WindowRounds::taps_in(int64_t round, const View& view, int first_axis) const {
  return part_of(view, round, Side::taps, first_axis);
}

View WindowRounds::part_of(View view, int64_t round, Side side, int first_axis) const {
  for (int i = 0; i < std::ssize(cuts_); ++i) {
    const Cut& cut = cuts_[i];
    const int64_t first = round % cut.rounds() * cut.together;
    round /= cut.rounds();
    if (cut.side != side) continue;
    view = view.slice(first_axis + i, first, std::min(cut.together, cut.length - first));
  }
  return view;
}

}  // namespace weft::detail
