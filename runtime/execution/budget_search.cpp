#include <weft/runtime/execution/budget_search.h>
#include <weft/runtime/ir/lifetimes.h>

#include <algorithm>
#include <limits>

namespace weft::detail {
namespace {

class BudgetSearch {
 public:
  BudgetSearch(const KernelList& scheduled, int64_t budget, const PassOptions& options,
               const WorkspaceOf& workspace_of)
      : scheduled_(scheduled), budget_(budget), options_(options), workspace_of_(workspace_of) {}

  BudgetFit run() {
    if (fits({})) return std::move(fit_);
    // Where no memory is reused, a value that is computed again only adds to it.
    if (options_.reuse_buffers) {
      const int64_t peak = hastened_peak();
      if (fits({.live_bytes = peak, .rounds = 1})) return std::move(fit_);
      // Each round may cost another forward pass, so every target is first tried with few.
      for (const int rounds : {1, 3, 9}) {
        if (descend(peak, rounds)) return std::move(fit_);
      }
    }
    return {.list = std::nullopt, .bytes = least_budget()};
  }

 private:
  struct Miss {
    Recomputation recomputation;
    int64_t arena_bytes;
  };

  // The target that a better order meets by itself.
  int64_t hastened_peak() const {
    KernelList list = scheduled_;
    kHasten.run(list);
    return peak_live_bytes(list);
  }

  // Lowers the target by a tenth at a time, until a list fits or the arenas have stopped shrinking.
  bool descend(int64_t target, int rounds) {
    constexpr int kPatience = 6;
    int64_t smallest = std::numeric_limits<int64_t>::max();
    for (int in_vain = 0; in_vain < kPatience;) {
      target -= target / 10;
      if (fits({.live_bytes = target, .rounds = rounds})) return true;
      const int64_t arena_bytes = misses_.back().arena_bytes;
      in_vain = arena_bytes < smallest ? 0 : in_vain + 1;
      smallest = std::min(smallest, arena_bytes);
    }
    return false;
  }

  bool fits(const Recomputation& recomputation) {
    KernelList list = finished(recomputation);
    if (list.arena_bytes <= budget_) {
      const int64_t bytes = list.arena_bytes + workspace_of_(list);
      if (bytes <= budget_) {
        fit_ = {std::move(list), bytes};
        return true;
      }
    }
    misses_.push_back({recomputation, list.arena_bytes});
    return false;
  }

  // From the smallest arena up, so that the back end sees only the lists that could still win.
  int64_t least_budget() {
    std::ranges::sort(misses_, {}, &Miss::arena_bytes);
    int64_t least = std::numeric_limits<int64_t>::max();
    for (const auto& [recomputation, arena_bytes] : misses_) {
      if (arena_bytes >= least) break;
      least = std::min(least, arena_bytes + workspace_of_(finished(recomputation)));
    }
    return least;
  }

  KernelList finished(const Recomputation& recomputation) const {
    KernelList list = scheduled_;
    optimize_memory(list, options_, recomputation);
    return list;
  }

  const KernelList& scheduled_;
  const int64_t budget_;
  const PassOptions& options_;
  const WorkspaceOf& workspace_of_;
  BudgetFit fit_;
  std::vector<Miss> misses_;
};

}  // namespace

BudgetFit fit_in_budget(const KernelList& scheduled, int64_t budget, const PassOptions& options,
                        const WorkspaceOf& workspace_of) {
  return BudgetSearch(scheduled, budget, options, workspace_of).run();
}

}  // namespace weft::detail
