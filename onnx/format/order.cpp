#include <weft/io/file_errors.h>
#include <weft/onnx/format/order.h>

#include <unordered_map>

namespace weft::detail::onnx {
namespace {

// The operation that gives each name, or none for an input or an initializer.
using Definitions = std::unordered_map<std::string, std::optional<size_t>>;

Definitions definitions_of(const Graph& graph) {
  Definitions definitions;
  const auto define = [&](const std::string& name, std::optional<size_t> operation) {
    if (!definitions.emplace(name, operation).second)
      fail("the name {} is defined twice", excerpt(name));
  };
  for (const Port& input : graph.inputs) define(input.name, {});
  // Older files list each initializer among the inputs too.
  for (const StoredTensor& initializer : graph.initializers) definitions.erase(initializer.name);
  for (const StoredTensor& initializer : graph.initializers) define(initializer.name, {});
  for (size_t index = 0; index < graph.operations.size(); ++index) {
    for (const std::string& output : graph.operations[index].outputs) {
      if (!output.empty()) define(output, index);
    }
  }
  return definitions;
}

// It keeps an order that is right already, and does not recurse.
std::vector<size_t> sources_first(const Graph& graph,
                                  const std::vector<std::vector<size_t>>& sources) {
  enum class State : uint8_t { waiting, open, placed };
  std::vector<State> states(sources.size(), State::waiting);
  std::vector<size_t> sources_seen(sources.size());
  std::vector<size_t> order;
  std::vector<size_t> path;
  const auto enter = [&](size_t index) {
    if (states[index] == State::open)
      fail("its graph has a cycle through {}", describe(graph.operations[index]));
    if (states[index] == State::placed) return;
    states[index] = State::open;
    path.push_back(index);
  };
  for (size_t start = 0; start < sources.size(); ++start) {
    enter(start);
    while (!path.empty()) {
      const size_t index = path.back();
      if (sources_seen[index] < sources[index].size()) {
        enter(sources[index][sources_seen[index]++]);
        continue;
      }
      states[index] = State::placed;
      order.push_back(index);
      path.pop_back();
    }
  }
  return order;
}

}  // namespace

std::set<std::string> sort_operations(Graph& graph) {
  const Definitions definitions = definitions_of(graph);
  std::set<std::string> undefined;
  std::vector<std::vector<size_t>> sources;
  for (const Operation& operation : graph.operations) {
    Names reads = operation.inputs;
    std::erase(reads, "");
    for (Graph* subgraph : subgraphs_of(operation))
      std::ranges::copy(sort_operations(*subgraph), std::back_inserter(reads));
    sources.emplace_back();
    for (const std::string& name : reads) {
      const auto found = definitions.find(name);
      if (found == definitions.end()) {
        undefined.insert(name);
      } else if (found->second) {
        sources.back().push_back(*found->second);
      }
    }
  }
  for (const Port& output : graph.outputs) {
    if (!definitions.contains(output.name)) undefined.insert(output.name);
  }

  std::vector<Operation> sorted;
  sorted.reserve(sources.size());
  for (const size_t index : sources_first(graph, sources))
    sorted.push_back(std::move(graph.operations[index]));
  graph.operations = std::move(sorted);
  return undefined;
}

}  // namespace weft::detail::onnx
