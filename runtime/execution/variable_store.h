#pragma once

#include <weft/graph/access.h>
#include <weft/runtime/execution/device_tensor.h>

#include <map>
#include <mutex>
#include <set>

namespace weft::detail {

/// It stays where it is for as long as its store.
struct Variable {
  void write(const Tensor& value) {
    tensor.write(value);
    ++version;
  }

  Node node;
  DeviceTensor tensor;
  /// Every write advances it: a `set`, a restore, a step's update, and a copy from another rank.
  int64_t version = 0;
};

/// Restored entries for variables that are not known yet, as none are before the first `compile`.
struct WaitingEntries {
  std::map<std::string, Tensor> by_name;
  bool must_be_complete = false;  ///< A new variable without an entry is an error.
};

/// The values of an executor's variables, by name. A call that throws changes none of them.
class VariableStore {
 public:
  struct Contents {
    std::map<std::string, Variable> variables;
    WaitingEntries waiting;
    bool has_functions = false;
  };

  /// `threads` draw first values, and 0 is one for each processor.
  VariableStore(Backend& backend, uint64_t seed, int threads = 1)
      : backend_(backend), seed_(seed), threads_(threads) {}

  /// The variables of a new function.
  std::vector<Variable*> bind(const std::vector<Node>& nodes);

  Tensor get(const Node& node);
  void set(const Node& node, const Tensor& value);
  /// The values fit their variables. New ones take over the memory that nothing else holds.
  void set_all(std::span<const Node> nodes, std::span<const Tensor> values);

  /// To be held while values or versions are read or written.
  Access access(Access::Mode mode);

  /// Calls `use` with all that is stored, while nothing is added to it.
  template <class Use>
  auto with_contents(Access::Mode mode, const Use& use) {
    const Access using_values = access(mode);
    const std::scoped_lock lock(mutex_);
    return use(contents_);
  }

 private:
  /// Those of `nodes` that are not stored yet. Throws if one has the name of another variable.
  std::map<std::string, Node> new_among(std::span<const Node> nodes) const;
  /// Gives those that are new their first value: a restored one, else their initializer's.
  void adopt(std::span<const Node> nodes);
  void require_waiting_entries_fit(const std::map<std::string, Node>& fresh,
                                   bool must_be_complete) const;
  DeviceTensor initial_value(const Node& node);
  void add(const Node& node, const DeviceTensor& tensor);

  Backend& backend_;
  const uint64_t seed_;
  const int threads_;
  Access::State users_ = 0;
  // Guards the members below. An initializer may call back, to start from another variable's value.
  std::recursive_mutex mutex_;
  Contents contents_;
  std::set<std::string> being_initialized_;
};

}  // namespace weft::detail
