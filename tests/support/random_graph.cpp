#include "support/random_graph.h"

#include "support/random_graph_choices.h"

namespace weft {
namespace {

size_t last_value(const Choices& choices) { return choices.graph.exact.values.size() - 1; }

bool try_a_rule(Choices& choices, size_t operand) {
  const Rule& rule = choices.some_rule();
  if (!choices.try_to_add(rule.build, operand)) return false;
  choices.graph.rules.emplace_back(rule.name);
  return true;
}

// Mostly a chain, which fuses, with branches from any earlier value.
void grow(Choices& choices) {
  choices.add_first_leaf();
  const auto count = static_cast<size_t>(choices.pick(2, 9));
  while (choices.graph.rules.size() < count) {
    const auto last = static_cast<int64_t>(last_value(choices));
    try_a_rule(choices, choices.one_in(3) ? choices.pick(0, last) : last);
  }
}

// Smooth, close to `x` for small values, and within 8 of 0. The sine of a huge value would turn its
// last bit into a difference of any size.
Node bounded(const Node& x) { return x * rsqrt(1 + square(x / 8)); }

void add_outputs(Choices& choices) {
  RandomGraph& graph = choices.graph;
  std::vector<size_t> in_loss;
  std::vector<size_t> shown;
  for (size_t index = 0; index <= last_value(choices); ++index) {
    const bool is_last = index == last_value(choices);
    if (is_last || choices.one_in(5)) in_loss.push_back(index);
    if (choices.one_in(is_last ? 2 : 5)) shown.push_back(index);
  }
  for (RandomStep* step : {&graph.exact, &graph.vague}) {
    Node loss = full({}, 0, DType::f64);
    for (const size_t index : in_loss) {
      loss += reduce_sum(sin(bounded(cast(step->values[index], DType::f64))));
    }
    Nodes leaves;
    for (const auto& [exact, feed] : graph.leaves) {
      leaves.push_back(feed ? step->inputs[*feed] : exact);
    }
    step->outputs = gradients(loss, leaves);
    step->outputs.insert(step->outputs.begin(), loss);
    for (const size_t index : shown) step->outputs.push_back(step->values[index]);
  }
}

bool has_same_type(const Node& a, const Node& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype();
}

// A rule's result on the variable itself, or else the latest other value of its type.
size_t new_value_for(Choices& choices, size_t variable) {
  const Nodes& values = choices.graph.exact.values;
  if (choices.one_in(3)) {
    const auto in_place = [](Choices& c) {
      const int64_t axis = c.pick(0, c.rank() - 1);
      const int64_t length = c.pick(0, c.length_of(axis));
      const Node start = c.indices({}, 0, c.length_of(axis) - length + 1);
      const Node piece = c.other(c.dims_with(axis, length), c.any().dtype());
      return dynamic_update_slice(c.any(), piece, axis, start);
    };
    choices.try_to_add(in_place, variable);
  } else if (choices.coin()) {
    try_a_rule(choices, variable);
  }
  size_t index = values.size() - 1;
  while (!has_same_type(values[index], values[variable])) --index;
  return index;
}

void add_updates(Choices& choices, size_t leaves_with_gradients) {
  RandomGraph& graph = choices.graph;
  const auto assign = [&](size_t variable, size_t value) {
    for (RandomStep* step : {&graph.exact, &graph.vague}) {
      step->updates.push_back({step->values[variable], step->values[value]});
    }
  };
  const size_t count = graph.exact.values.size();
  for (size_t index = 0; index < count; ++index) {
    const Node node = graph.exact.values[index];
    // A rule may return its operand, so the name tells where the variable was made.
    const bool is_variable = node.inputs().empty() && !variables(node).empty();
    if (!is_variable || name_of(node) != Choices::leaf_name(index) || choices.one_in(5)) continue;
    const auto leaf = static_cast<size_t>(
        std::ranges::find_if(graph.leaves, [&](const auto& each) { return each.exact.is(node); }) -
        graph.leaves.begin());
    if (choices.one_in(6)) {
      choices.add_variable(node.shape().extents(), node.dtype());
      assign(index, last_value(choices));
      assign(last_value(choices), index);
    } else if (leaf < leaves_with_gradients && choices.coin()) {
      const bool has_state = choices.one_in(3);
      for (RandomStep* step : {&graph.exact, &graph.vague}) {
        const Node& gradient = step->outputs[1 + leaf];
        step->updates += has_state ? Adam({.eps = 0.5}).apply({node}, {gradient})
                                   : Updates{{node, node - 0.5 * gradient}};
      }
    } else {
      assign(index, new_value_for(choices, index));
    }
  }
}

}  // namespace

RandomGraph random_graph(uint64_t seed, const RandomGraphOptions& options) {
  Choices choices(seed, options);
  grow(choices);
  add_outputs(choices);
  const size_t leaves_with_gradients = choices.graph.leaves.size();
  if (!choices.one_in(4)) add_updates(choices, leaves_with_gradients);
  choices.graph.leaves.resize(leaves_with_gradients);
  return std::move(choices).finish();
}

Tensors run_step(const RandomStep& step, const ExecutorOptions& options) {
  Executor executor(options);
  Tensors results = executor.compile(step.inputs, step.outputs, step.updates)(step.feeds);
  for (const auto& [name, value] : executor.state()) results.push_back(value);
  return results;
}

}  // namespace weft
