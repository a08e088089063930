#pragma once

#include <weft/graph/steps.h>
#include <weft/graph/traversal.h>

#include <unordered_set>

namespace weft::detail {

/// The nodes of one step of a loop. Nothing is copied into it: it is a part of the graph, cut off
/// at its parameters, and an outer node that it uses is its own parameter.
///
/// The loop's node has an input for each parameter, and then one for the number of steps. Its
/// results are the outputs, and then a stack of each history.
struct Body {
  LoopForm form;
  StepInputs<Node> parameters;
  StepOutputs<Node> outputs;
  /// The carries, and then every value that a step computes. Derivatives ask for some of them.
  std::vector<Node> histories = {};
  /// All that the outputs depend on, down to the parameters.
  NodeOrder order = {};

  std::unordered_set<Node> cut() const {
    const std::vector<Node> all = parameters.all();
    return {all.begin(), all.end()};
  }

  size_t output_count() const {
    return outputs.carries.size() + outputs.stacked.size() + outputs.summed.size();
  }
  size_t result_count() const { return output_count() + histories.size(); }

  enum class Role : uint8_t { carry, stacked, summed };
  template <class T>
  static std::vector<T>& group_of(StepOutputs<T>& outputs, Role role) {
    if (role == Role::carry) return outputs.carries;
    return role == Role::stacked ? outputs.stacked : outputs.summed;
  }

  struct Result {
    Role role;
    const Node& node;
  };
  /// The node whose value in each step makes up a result of the loop, and how it does.
  Result result(size_t index) const {
    if (index < outputs.carries.size()) return {Role::carry, outputs.carries[index]};
    index -= outputs.carries.size();
    if (index < outputs.stacked.size()) return {Role::stacked, outputs.stacked[index]};
    index -= outputs.stacked.size();
    if (index < outputs.summed.size()) return {Role::summed, outputs.summed[index]};
    return {Role::stacked, histories.at(index - outputs.summed.size())};
  }
};

/// "step 3 of scan at model.cpp:41", or only the call if that has one step at most.
std::string describe_step(const Node& bundle, int64_t row, int64_t most_steps);

}  // namespace weft::detail
