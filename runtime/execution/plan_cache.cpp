#include <weft/runtime/execution/plan_cache.h>

#include <algorithm>

namespace weft::detail {

Plan& PlanCache::plan_for(std::span<const Tensor> feeds) {
  constexpr size_t kMaxPlans = 64;
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.serves(feeds); });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    entries_.push_front(make_entry(feeds));
    ++plans_built_;
    if (entries_.size() > kMaxPlans) entries_.pop_back();
  }
  Plan& plan = entries_.front().plan;
  arena_.reserve(plan.stats().arena_bytes);
  for (const DerivedUse& use : derived()) arena_.reserve(use.values->arena_bytes());
  return plan;
}

FunctionStats PlanCache::stats() const {
  FunctionStats stats = entries_.empty() ? FunctionStats{} : entries_.front().plan.stats();
  stats.plans_built = plans_built_;
  if (entries_.empty()) return stats;
  for (const DerivedUse& use : derived()) stats.derived_bytes += bytes_of(use.derivation);
  return stats;
}

bool PlanCache::Entry::serves(std::span<const Tensor> feeds) const {
  return std::ranges::equal(feed_shapes, feeds, {}, {}, &Tensor::shape) &&
         std::ranges::all_of(guards, [&](const auto& guard) { return guard->holds_for(feeds); });
}

PlanCache::Entry PlanCache::make_entry(std::span<const Tensor> feeds) {
  std::vector<Shape> shapes;
  for (const Tensor& feed : feeds) shapes.push_back(feed.shape());
  PlannedStep step = plan_step(signature_, feeds, executor_, memory_budget_);
  // A step that cannot fit is reported as that, not as the first limit that its kernels exceed.
  arena_.reserve(step.list.arena_bytes);
  return {std::move(shapes), std::move(step.guards), std::move(step.derived),
          Plan(std::move(step.list), *executor_.backend, executor_.team_for(signature_))};
}

}  // namespace weft::detail
