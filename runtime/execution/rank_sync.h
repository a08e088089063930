#pragma once

#include <weft/runtime/execution/variable_store.h>
#include <weft/runtime/ranks/channel.h>

#include <unordered_map>

namespace weft::detail {

/// The version at which each variable was last equal on all ranks. One that has moved on since, or
/// was never shared, may differ. All calls need write access to the store.
class SharedVersions {
 public:
  bool any_may_differ(std::span<Variable* const> variables) const;
  /// After a step of all ranks, which has updated them alike.
  void note_equal(std::span<Variable* const> variables);
  /// Gives rank 0's value to those that may differ on any rank. All ranks must call it.
  void make_equal(std::span<Variable* const> variables, Backend& backend, Channel& channel);

 private:
  bool may_differ(const Variable& variable) const;

  std::unordered_map<const Variable*, int64_t> versions_;
};

}  // namespace weft::detail
