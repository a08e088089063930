#pragma once

#include <weft/graph/access.h>
#include <weft/runtime/backend/backend.h>
#include <weft/runtime/executor.h>
#include <weft/runtime/ranks/channel.h>

#include <mutex>

namespace weft::detail {

/// The values of an executor's variables, by name. A call that throws changes none of them.
class VariableStore {
 public:
  VariableStore(Backend& backend, uint64_t seed) : backend_(backend), seed_(seed) {}

  /// The addresses of the variables of a new function. They stay valid as long as the store.
  std::vector<std::byte*> bind(const std::vector<Node>& variables);

  Tensor get(const Node& variable);
  void set(const Node& variable, const Tensor& value);
  State state();
  void restore(const State& state, const RestoreOptions& options);

  // These three need access. An edit is a change outside a step of all ranks.
  int64_t edits() const { return edits_; }
  void note_edit(const Node& variable);
  /// Gives rank 0's value to those that are new, or were edited, on any rank.
  void make_equal(std::span<const Node> variables, Channel& channel);

  /// To be held while the values are read or written.
  Access access(Access::Mode mode);

 private:
  struct Slot {
    Node variable;
    Memory memory;
    bool may_differ = true;  // From the other ranks' value.
  };

  /// Gives those that are new their first value: a restored one, else their initializer's.
  void adopt(std::span<const Node> variables, bool must_be_restored);
  Tensor first_value(const Node& variable) const;
  Tensor read(const Slot& slot) const;

  Backend& backend_;
  const uint64_t seed_;
  Access::State users_ = 0;
  int64_t edits_ = 0;
  std::mutex mutex_;  // Guards the members below.
  std::map<std::string, Slot> slots_;
  // Until the first function is compiled the variables are unknown, so restored entries wait here.
  State unclaimed_;
  bool has_functions_ = false;
  bool awaits_complete_restore_ = false;
};

}  // namespace weft::detail
