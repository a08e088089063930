#include <weft/graph/format.h>
#include <weft/runtime/execution/callers.h>

#include <algorithm>

namespace weft::detail {

Callers::Lease::~Lease() {
  const std::scoped_lock lock(callers_.mutex_);
  callers_.latest_ = slot_.stats = slot_.caller->plans.stats();
  slot_.user = {};
}

Callers::Lease Callers::take(bool may_overlap) {
  const std::thread::id self = std::this_thread::get_id();
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(slots_, self, &Slot::user) > 0)
    fail("the function is already running on this thread");
  auto slot = std::ranges::find(slots_, std::thread::id(), &Slot::user);
  if (slot == slots_.end()) {
    if (!may_overlap && !slots_.empty())
      fail(
          "the function is already running, and one with updates or ranks takes one call at a "
          "time");
    slot = slots_.insert(slot, {std::make_unique<Caller>(signature_, executor_, memory_budget_)});
  }
  slot->user = self;
  return {*this, *slot};
}

FunctionStats Callers::stats() {
  const std::scoped_lock lock(mutex_);
  FunctionStats stats = latest_;
  stats.plans_built = 0;
  for (const Slot& slot : slots_) stats.plans_built += slot.stats.plans_built;
  return stats;
}

}  // namespace weft::detail
