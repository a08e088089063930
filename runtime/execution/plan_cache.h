#pragma once

#include <weft/runtime/execution/planner.h>

#include <list>

namespace weft::detail {

/// The plans of one function for the feeds that it has seen lately, and the arena that they share.
class PlanCache {
 public:
  /// The first two must outlive it.
  PlanCache(const Signature& signature, const ExecutorState& executor, int64_t memory_budget)
      : signature_(signature),
        executor_(executor),
        memory_budget_(memory_budget),
        arena_(*executor.backend) {}

  /// Makes one if there is none, and reserves its arena.
  Plan& plan_for(std::span<const Tensor> feeds);
  /// What the plan that was asked for last needs.
  const std::vector<DerivedUse>& derived() const { return entries_.front().derived; }
  Arena& arena() { return arena_; }
  /// With the figures of the plan that was asked for last.
  FunctionStats stats() const;

 private:
  struct Entry {
    bool serves(std::span<const Tensor> feeds) const;

    std::vector<Shape> feed_shapes;
    std::vector<std::unique_ptr<HostValue>> guards;
    std::vector<DerivedUse> derived;
    Plan plan;
  };

  Entry make_entry(std::span<const Tensor> feeds);

  const Signature& signature_;
  const ExecutorState& executor_;
  const int64_t memory_budget_;
  std::list<Entry> entries_;  // The most recently used first.
  int64_t plans_built_ = 0;
  Arena arena_;
};

}  // namespace weft::detail
