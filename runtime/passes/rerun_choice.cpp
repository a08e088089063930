// The kernels before the peak are cut into segments. A value that only its own segment reads before
// the peak is dropped, and is made again from the values that enter the segment, which are held.
// Each segment is as long as the target allows beside all that the earlier ones hold, so a chain of
// n layers gets down to about sqrt(2n) layers' worth. Another round drops held values in turn.
#include <weft/graph/memory.h>
#include <weft/runtime/ir/lifetimes.h>
#include <weft/runtime/passes/rerun_choice.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace weft::detail {
namespace {

bool may_run_again(const Kernel& kernel) { return kernel.traits().effects == Effects::none; }

constexpr int kNever = std::numeric_limits<int>::max();

// How the kernels use an arena buffer, as seen from the peak.
struct Usage {
  int64_t bytes = 0;
  int first = kNever;
  int last_early = -1;      // The last use up to the peak.
  int first_late = kNever;  // The first use after it.
  bool is_repeatable = false;
  bool has_fallible_writer = false;

  bool outlives_peak() const { return first_late != kNever; }
};

// The kernels from `begin` up to, but without, `end`.
struct Segment {
  int begin;
  int end;
  int64_t dropped = 0;     // Of its values, the bytes that wait for the peak to pass.
  int64_t leaving = 0;     // The bytes that die before the peak, unless a later segment holds them.
  int64_t most_alive = 0;  // The most bytes of its own values at one time.

  int64_t gain() const { return dropped - leaving; }
  bool is_long_enough() const { return dropped > 0 && dropped >= 2 * leaving; }
};

// What it takes to drop the values of one segment.
struct Remaking {
  std::map<int, int> needed_at;  // For each buffer that is made again.
  std::vector<Rerun> reruns;
  std::set<int> held;  // The buffers that stay alive longer, and the variables that are copied.
  int64_t saved = 0;   // At the peak.
};

class RerunChooser {
 public:
  RerunChooser(const KernelList& list, int64_t target)
      : list_(list),
        target_(target),
        first_writers_(first_writers(list)),
        usages_(list.buffers.size()),
        is_held_(list.buffers.size()),
        born_in_(list.kernels.size()),
        resting_after_(list.kernels.size()) {
    find_peak();
    note_usages();
  }

  RerunChoice run() {
    int64_t working_bytes = 0;
    for (const int buffer : resting_after_[choice_.peak]) working_bytes += usages_[buffer].bytes;
    const int64_t excess = live_[choice_.peak] - target_;
    int64_t saved = 0;
    for (int begin = 0; begin < choice_.peak && saved < excess;) {
      int64_t standing = live_[begin] - saved;
      for (const int buffer : born_in_[begin]) standing -= usages_[buffer].bytes;
      const Segment segment = cut(begin, target_ - standing - working_bytes, excess - saved);
      begin = segment.end;
      // To run a segment with a peak of its own again would only bring that peak back.
      if (segment.most_alive - segment.dropped > target_ / 2) continue;
      const Remaking remaking = remaking_of(segment);
      if (remaking.saved <= 0) continue;
      adopt(remaking);
      saved += remaking.saved;
    }
    std::ranges::sort(choice_.reruns, {},
                      [](const Rerun& rerun) { return std::tuple(rerun.before, rerun.kernel); });
    return std::move(choice_);
  }

 private:
  void find_peak() {
    live_.resize(list_.kernels.size() + 1);
    for (const auto& [buffer, first, last] : arena_lifetimes(list_)) {
      Usage& usage = usages_[buffer];
      usage.bytes = round_up(list_.buffers[buffer].bytes());
      usage.first = static_cast<int>(first);
      usage.is_repeatable = first_writers_[buffer] == first;
      born_in_[first].push_back(buffer);
      live_[first] += usage.bytes;
      live_[last + 1] -= usage.bytes;
    }
    std::partial_sum(live_.begin(), live_.end(), live_.begin());
    choice_.peak = static_cast<int>(std::ranges::max_element(live_) - live_.begin());
  }

  void note_usages() {
    for (int index = 0; index < std::ssize(list_.kernels); ++index) {
      const Kernel& kernel = list_.kernels[index];
      const bool is_early = index <= choice_.peak;
      for_each_view(kernel, [&](const View& view) {
        Usage& usage = usages_[view.buffer];
        if (is_early) usage.last_early = index;
        if (!is_early) usage.first_late = std::min(usage.first_late, index);
      });
      for_each_write(kernel, [&](const View& view) {
        Usage& usage = usages_[view.buffer];
        if (!is_early || !may_run_again(kernel)) usage.is_repeatable = false;
        if (kernel.can_fail()) usage.has_fallible_writer = true;
        if (is_variable(view.buffer)) first_update_ = std::min(first_update_, index);
      });
    }
    for (int buffer = 0; buffer < std::ssize(usages_); ++buffer) {
      const Usage& usage = usages_[buffer];
      if (usage.first <= choice_.peak) resting_after_[usage.last_early].push_back(buffer);
    }
  }

  // Grows a segment until its values fill `room` or it gains what is `wanted`, and ends it where it
  // gains most. That end is in the second half, so no kernel is looked at more than a few times.
  Segment cut(int begin, int64_t room, int64_t wanted) const {
    std::vector<Segment> candidates;
    Segment segment{begin, begin};
    int64_t alive = 0;
    while (segment.end < choice_.peak && segment.gain() < wanted) {
      for (const int buffer : born_in_[segment.end]) {
        const Usage& usage = usages_[buffer];
        alive += usage.bytes;
        if (!usage.outlives_peak()) segment.leaving += usage.bytes;
      }
      if (alive > room && !candidates.empty() && candidates.back().is_long_enough()) break;
      segment.most_alive = std::max(segment.most_alive, alive);
      for (const int buffer : resting_after_[segment.end]) {
        const Usage& usage = usages_[buffer];
        if (usage.first < begin) continue;
        if (!usage.outlives_peak()) {
          alive -= usage.bytes;
          segment.leaving -= usage.bytes;
        } else if (may_remake(usage, usage.first_late)) {
          segment.dropped += usage.bytes;
        }
      }
      ++segment.end;
      candidates.push_back(segment);
    }
    const auto second_half = std::span(candidates).subspan(candidates.size() / 2);
    return std::ranges::max(second_half, {}, &Segment::gain);
  }

  Remaking remaking_of(const Segment& segment) const {
    Remaking remaking;
    for (const int buffer : worth_dropping(segment)) {
      remaking.needed_at[buffer] = usages_[buffer].first_late;
      remaking.saved += usages_[buffer].bytes;
    }
    for (int index = segment.end - 1; index >= segment.begin; --index) {
      const Kernel& kernel = list_.kernels[index];
      Rerun rerun{index, kNever};
      for_each_write(kernel, [&](const View& view) {
        const auto needed = remaking.needed_at.find(view.buffer);
        if (needed != remaking.needed_at.end())
          rerun.before = std::min(rerun.before, needed->second);
      });
      if (rerun.before == kNever) continue;
      remaking.reruns.push_back(rerun);
      // The earlier writers of an assembled buffer must not run after this one.
      for_each_write(kernel, [&](const View& view) {
        const auto needed = remaking.needed_at.find(view.buffer);
        if (needed != remaking.needed_at.end()) needed->second = rerun.before;
      });
      for_each_read(kernel,
                    [&](const View& view) { supply(view.buffer, rerun, segment, remaking); });
    }
    return remaking;
  }

  // Small values stay, since they are often the results of much work, as a batch's statistics are.
  std::vector<int> worth_dropping(const Segment& segment) const {
    constexpr int64_t kSmallerBy = 64;
    std::vector<int> buffers;
    int64_t largest = 0;
    for (int index = segment.begin; index < segment.end; ++index) {
      for (const int buffer : born_in_[index]) {
        const Usage& usage = usages_[buffer];
        if (!usage.outlives_peak() || !is_inside(usage, segment)) continue;
        if (!may_remake(usage, usage.first_late)) continue;
        buffers.push_back(buffer);
        largest = std::max(largest, usage.bytes);
      }
    }
    std::erase_if(buffers,
                  [&](int buffer) { return usages_[buffer].bytes <= largest / kSmallerBy; });
    return buffers;
  }

  // Sees to it that `rerun` can read `buffer`, by making that again too or by holding it.
  void supply(int buffer, const Rerun& rerun, const Segment& segment, Remaking& remaking) const {
    const auto hold = [&](int64_t bytes) {
      if (!is_held_[buffer] && remaking.held.insert(buffer).second) remaking.saved -= bytes;
    };
    const Usage& usage = usages_[buffer];
    if (const auto needed = remaking.needed_at.find(buffer); needed != remaking.needed_at.end()) {
      needed->second = std::min(needed->second, rerun.before);
    } else if (is_variable(buffer)) {
      if (misses_old_value(rerun, first_writers_[buffer])) hold(list_.buffers[buffer].bytes());
    } else if (!usage.outlives_peak()) {
      if (is_inside(usage, segment) && may_remake(usage, rerun.before)) {
        remaking.needed_at[buffer] = rerun.before;
      } else {
        hold(usage.bytes);
      }
    }
  }

  void adopt(const Remaking& remaking) {
    for (const auto& [buffer, needed_at] : remaking.needed_at) choice_.remade.push_back(buffer);
    choice_.reruns.insert(choice_.reruns.end(), remaking.reruns.begin(), remaking.reruns.end());
    for (const int buffer : remaking.held) is_held_[buffer] = true;
  }

  // No kernel that can fail may follow a write to a variable.
  bool may_remake(const Usage& usage, int before) const {
    return usage.is_repeatable && (!usage.has_fallible_writer || before <= first_update_);
  }

  static bool is_inside(const Usage& usage, const Segment& segment) {
    return usage.first >= segment.begin && usage.last_early < segment.end;
  }

  bool is_variable(int buffer) const {
    return list_.buffers[buffer].kind == Buffer::Kind::variable;
  }

  const KernelList& list_;
  const int64_t target_;
  // Per buffer.
  const std::vector<int> first_writers_;
  std::vector<Usage> usages_;
  std::vector<bool> is_held_;
  // Per kernel.
  std::vector<int64_t> live_;
  std::vector<std::vector<int>> born_in_;
  std::vector<std::vector<int>> resting_after_;  // The buffers whose last early use it is.

  int first_update_ = kNever;
  RerunChoice choice_;
};

}  // namespace

RerunChoice choose_reruns(const KernelList& list, int64_t target) {
  if (list.kernels.empty()) return {};
  return RerunChooser(list, target).run();
}

std::vector<int> first_writers(const KernelList& list) {
  const int count = static_cast<int>(list.kernels.size());
  std::vector<int> first(list.buffers.size(), count);
  for (int index = count - 1; index >= 0; --index) {
    for_each_write(list.kernels[index], [&](const View& view) { first[view.buffer] = index; });
  }
  return first;
}

}  // namespace weft::detail
