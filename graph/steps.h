// The form that every loop has, whether it is made of nodes, of requests or of kernels. A scan, a
// while loop, a side of a branch and a vmap are all cases of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weft::detail {

/// When a loop stops. It never takes more than its number of steps.
enum class Ending : uint8_t {
  after_all_steps,
  at_count,         ///< Its first invariant, an i64 scalar, says how many steps it takes.
  when_flag_falls,  ///< Its first carry, a bool scalar, says whether it takes another step.
};

/// How far a loop's steps may be done together.
enum class Pace : uint8_t {
  all_at_once,  ///< It has no carries, and the order of its steps means nothing.
  in_turn,      ///< What does not pass through its carries may be done for many steps at once.
  one_by_one,
};

struct LoopForm {
  Ending ending = Ending::after_all_steps;
  Pace pace = Pace::in_turn;
  bool reverse = false;  ///< It starts from its last step. Slices and stacks keep their order.
};

template <class T>
std::vector<T> joined(std::initializer_list<const std::vector<T>*> groups) {
  std::vector<T> all;
  for (const std::vector<T>* group : groups) all.insert(all.end(), group->begin(), group->end());
  return all;
}

/// Moves `items` past its first `count`, and returns those.
template <class T>
std::vector<T> take_front(std::span<const T>& items, size_t count) {
  const std::span<const T> front = items.first(count);
  items = items.subspan(count);
  return {front.begin(), front.end()};
}

/// What a step reads.
template <class T>
struct StepInputs {
  std::vector<T> carries = {};
  std::vector<T> slices = {};  ///< Outside the loop, each has a leading axis for the steps.
  std::vector<T> invariants = {};

  std::vector<T> all() const { return joined({&carries, &slices, &invariants}); }
  /// Its position in `all`.
  size_t first_invariant() const { return carries.size() + slices.size(); }

  /// `items`, in groups of the same sizes as these.
  template <class U>
  StepInputs<U> grouped(const std::vector<U>& items) const {
    std::span<const U> rest = items;
    return {take_front(rest, carries.size()), take_front(rest, slices.size()),
            take_front(rest, invariants.size())};
  }
};

/// What a step gives.
template <class T>
struct StepOutputs {
  std::vector<T> carries = {};
  /// Outside the loop, each has a leading axis for the steps. The rows of steps that were not taken
  /// hold anything.
  std::vector<T> stacked = {};
  std::vector<T> summed = {};  ///< Floats of f32 or f64, which add up over the steps.

  std::vector<T> all() const { return joined({&carries, &stacked, &summed}); }

  /// `items`, in groups of the same sizes as these.
  template <class U>
  StepOutputs<U> grouped(const std::vector<U>& items) const {
    std::span<const U> rest = items;
    return {take_front(rest, carries.size()), take_front(rest, stacked.size()),
            take_front(rest, summed.size())};
  }
};

}  // namespace weft::detail
