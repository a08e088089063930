#pragma once

#include <weft/runtime/execution/non_finite_search.h>
#include <weft/runtime/execution/plan_cache.h>
#include <weft/runtime/execution/result_tensors.h>

#include <list>
#include <mutex>
#include <thread>

namespace weft::detail {

/// All that one call of a function changes, apart from variables.
struct Caller {
  Caller(const Signature& signature, const ExecutorState& executor, int64_t memory_budget)
      : plans(signature, executor, memory_budget) {}

  PlanCache plans;
  ResultTensors results;
  std::vector<std::byte*> addresses;        ///< Of the variables, in this call.
  std::unique_ptr<NonFiniteSearch> search;  ///< Made when it is first needed.
};

/// Gives each of the calls that run at the same time a Caller of its own, and keeps it for later.
class Callers {
  struct Slot {
    std::unique_ptr<Caller> caller;
    std::thread::id user = {};
    FunctionStats stats = {};  // As its last call left them.
  };

 public:
  class Lease {
   public:
    Lease(Callers& callers, Slot& slot) : callers_(callers), slot_(slot) {}
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Caller& operator*() const { return *slot_.caller; }

   private:
    Callers& callers_;
    Slot& slot_;
  };

  /// The first two must outlive it.
  Callers(const Signature& signature, const ExecutorState& executor, int64_t memory_budget)
      : signature_(signature), executor_(executor), memory_budget_(memory_budget) {}

  /// Throws if this thread is in a call already, or if another is and calls may not overlap.
  Lease take(bool may_overlap);
  /// With the figures of the plan that ran last.
  FunctionStats stats();

 private:
  const Signature& signature_;
  const ExecutorState& executor_;
  const int64_t memory_budget_;
  std::mutex mutex_;
  std::list<Slot> slots_;
  FunctionStats latest_;
};

}  // namespace weft::detail
