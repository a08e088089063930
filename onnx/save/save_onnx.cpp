#include <weft/graph/leaf_info.h>
#include <weft/graph/trace.h>
#include <weft/graph/traversal.h>
#include <weft/graph/utf8.h>
#include <weft/io/file_errors.h>
#include <weft/onnx.h>
#include <weft/onnx/format/element_types.h>
#include <weft/onnx/format/order.h>
#include <weft/onnx/format/write.h>
#include <weft/onnx/save/graph_writer.h>

#include <unordered_set>

namespace weft {
namespace detail::onnx {
namespace {

void require_name(std::string_view name) {
  if (name.empty()) fail("a name is empty");
  for (std::string_view rest = name; !rest.empty();
       rest.remove_prefix(first_utf8_sequence(rest).length)) {
    if (!first_utf8_sequence(rest).character) fail("the name {} is not UTF-8", excerpt(name));
  }
}

void require_rank(const Node& node, const std::string& name) {
  if (!node.shape().has_rank()) fail("the rank of {} is unknown, and ONNX needs it", excerpt(name));
}

Names output_names_for(const Nodes& outputs, const SaveOnnxOptions& options) {
  if (outputs.empty()) fail("there are no outputs");
  Names names = options.output_names;
  if (names.empty()) {
    for (size_t index = 0; index < outputs.size(); ++index)
      names.push_back(outputs.size() == 1 ? "output" : fmt::format("output_{}", index));
  }
  if (names.size() != outputs.size())
    fail("there are {} names for {} outputs", names.size(), outputs.size());
  return names;
}

std::set<std::string> users_names(const Nodes& inputs, const Nodes& outputs,
                                  const Names& output_names) {
  Names all = output_names;
  for (const Node& input : inputs) {
    if (!is_placeholder(input))
      fail("only placeholders can be inputs, not a {}", input.op().name());
    all.push_back(name_of(input));
  }
  for (const Node& node :
       topological_order(outputs, [](const Node&, size_t) { return true; }).nodes) {
    if (is_variable(node) && !is_draw(node)) all.push_back(name_of(node));
  }
  std::set<std::string> names;
  for (const std::string& name : all) {
    require_name(name);
    if (!names.insert(name).second)
      fail("two of its inputs, outputs and variables are named {}", excerpt(name));
  }
  return names;
}

void resolve_aliases(Draft& draft) {
  const auto resolve = [&](std::string& name) {
    std::vector<std::string*> chain{&name};
    while (draft.aliases.contains(*chain.back())) chain.push_back(&draft.aliases.at(*chain.back()));
    for (std::string* link : chain) *link = *chain.back();
  };
  for (Graph* graph : all_graphs(draft.model)) {
    for (Operation& operation : graph->operations) std::ranges::for_each(operation.inputs, resolve);
  }
}

// Of a sorted graph. No name is repeated in another graph, so they can share `needed`.
void drop_unused(Graph& graph, std::unordered_set<std::string>& needed) {
  for (const Port& output : graph.outputs) needed.insert(output.name);
  const auto is_unused = [&](const Operation& operation) {
    return std::ranges::none_of(operation.outputs,
                                [&](const std::string& name) { return needed.contains(name); });
  };
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend();
       ++operation) {
    if (is_unused(*operation)) continue;
    needed.insert(operation->inputs.begin(), operation->inputs.end());
    for (Graph* subgraph : subgraphs_of(*operation)) drop_unused(*subgraph, needed);
  }
  std::erase_if(graph.operations, is_unused);
  std::erase_if(graph.initializers,
                [&](const StoredTensor& tensor) { return !needed.contains(tensor.name); });
}

Model model_of(const Nodes& inputs, const Nodes& outputs, const Executor& executor,
               const SaveOnnxOptions& options) {
  std::ranges::for_each(outputs, require_in_reach);
  const Names output_names = output_names_for(outputs, options);
  Draft draft{.reserved = users_names(inputs, outputs, output_names)};
  draft.model.producer = kProducer;
  draft.model.opsets[""] = kSavedOpset;
  Graph& graph = draft.model.graph;
  for (const Node& input : inputs) {
    require_rank(input, name_of(input));
    graph.inputs.push_back({name_of(input), type_for_dtype(input.dtype()), input.shape()});
  }

  const std::unordered_set<Node> fed(inputs.begin(), inputs.end());
  Emitter emit(draft, graph);
  GraphWriter writer(emit, [&](const Node& node) -> std::optional<Value> {
    const LeafInfo* leaf = leaf_info(node);
    if (leaf == nullptr) return std::nullopt;
    if (is_draw(node))
      fail("random draws cannot be saved; build the graph without them, as for inference");
    if (is_variable(node)) {
      graph.initializers.push_back({.name = leaf->name,
                                    .role = leaf->trainable ? Role::trainable : Role::frozen,
                                    .node = node});
    } else if (!fed.contains(node)) {
      fail("the placeholder {} is needed, but is not among the inputs", excerpt(leaf->name));
    }
    return Value{leaf->name, node.dtype()};
  });
  for (size_t index = 0; index < outputs.size(); ++index) {
    require_rank(outputs[index], output_names[index]);
    emit.output(writer.value_of(outputs[index]), outputs[index].shape(), output_names[index]);
  }
  {
    const InsideBodies describing_their_ops;
    writer.finish();
  }

  resolve_aliases(draft);
  sort_operations(graph);
  std::unordered_set<std::string> needed;
  drop_unused(graph, needed);
  std::ranges::reverse(graph.initializers);
  for (StoredTensor& tensor : graph.initializers) {
    if (tensor.node.has_value()) tensor.value = executor.get(tensor.node);
  }
  return std::move(draft.model);
}

}  // namespace
}  // namespace detail::onnx

void save_onnx(const std::filesystem::path& path, const std::vector<Node>& inputs,
               const std::vector<Node>& outputs, const Executor& executor,
               const SaveOnnxOptions& options) {
  detail::with_file("save_onnx", path, [&] {
    detail::onnx::write_model(path, detail::onnx::model_of(inputs, outputs, executor, options),
                              options.external_above);
  });
}

}  // namespace weft
