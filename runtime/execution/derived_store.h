// Values that follow from weights alone, such as their packed form. They are computed once, and
// again after a write to one of those weights.
#pragma once

#include <weft/runtime/execution/plan.h>
#include <weft/runtime/execution/variable_store.h>
#include <weft/runtime/passes/optimize.h>

#include <atomic>

namespace weft::detail {

/// The values of one derivation.
class DerivedValues {
 public:
  DerivedValues(const Derivation& derivation, Backend& backend, const PassOptions& passes);

  /// Brings them up to date, and appends their addresses. `sources` index `variables`, which
  /// nothing may be writing. Threads may call it at the same time.
  void provide(std::span<const int64_t> sources, std::span<Variable* const> variables, Arena& arena,
               std::vector<std::byte*>& addresses);

  /// What computing them takes of a caller's arena.
  int64_t arena_bytes() const { return plan_.stats().arena_bytes; }
  int64_t count() const { return std::ssize(values_); }

 private:
  Plan plan_;
  std::vector<Memory> values_;
  std::vector<std::byte*> plans_variables_;
  std::mutex computing_;
  // Versions only grow, so their sum changes with any of them.
  std::atomic<int64_t> sum_of_versions_ = -1;
};

/// All that an executor keeps. Plans with the same derivation share its values, which last until
/// the last of those plans is gone.
class DerivedStore {
 public:
  DerivedStore(Backend& backend, int64_t budget) : backend_(backend), free_bytes_(budget) {}

  /// `names` are those of its sources. Null if the budget has no room.
  std::shared_ptr<DerivedValues> find_or_add(const Derivation& derivation,
                                             const std::vector<std::string>& names,
                                             const PassOptions& passes);

 private:
  struct Entry {
    KernelList list;
    std::vector<std::string> names;
    std::weak_ptr<DerivedValues> values;
  };

  Backend& backend_;
  std::recursive_mutex mutex_;
  int64_t free_bytes_;
  std::multimap<size_t, Entry> entries_;  // By a hash of both.
};

/// How one plan uses some.
struct DerivedUse {
  std::shared_ptr<DerivedValues> values;
  Derivation derivation;
};

/// Of the values alone.
int64_t bytes_of(const Derivation& derivation);

}  // namespace weft::detail
