#include <weft/io/file_errors.h>
#include <weft/onnx/format/model.h>

namespace weft::detail::onnx {

std::vector<Graph*> subgraphs_of(const Operation& operation) {
  std::vector<Graph*> graphs;
  for (const auto& [name, attribute] : operation.attributes) {
    if (const auto* graph = std::get_if<GraphPointer>(&attribute)) graphs.push_back(graph->get());
  }
  return graphs;
}

std::vector<Graph*> all_graphs(Model& model) {
  std::vector<Graph*> graphs{&model.graph};
  for (auto& [key, function] : model.functions) graphs.push_back(&function.body);
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const Operation& operation : graphs[next]->operations)
      std::ranges::copy(subgraphs_of(operation), std::back_inserter(graphs));
  }
  return graphs;
}

std::vector<StoredTensor*> all_tensors(Model& model) {
  std::vector<StoredTensor*> tensors;
  const auto add_those_among = [&](Attributes& attributes) {
    for (auto& [name, attribute] : attributes) {
      if (auto* tensor = std::get_if<StoredTensor>(&attribute)) tensors.push_back(tensor);
    }
  };
  for (Graph* graph : all_graphs(model)) {
    for (StoredTensor& initializer : graph->initializers) tensors.push_back(&initializer);
    for (Operation& operation : graph->operations) add_those_among(operation.attributes);
  }
  for (auto& [key, function] : model.functions) add_those_among(function.defaults);
  return tensors;
}

std::string describe(const Operation& operation) {
  const bool goes_by_output = operation.name.empty() && !operation.outputs.empty();
  return fmt::format("the node {} ({})",
                     excerpt(goes_by_output ? operation.outputs[0] : operation.name),
                     printable(operation.type.substr(0, 100)));
}

}  // namespace weft::detail::onnx
