// ONNX does not say which initializers are weights, so that is judged here.
#include <weft/graph/leaf_info.h>
#include <weft/io/file_errors.h>
#include <weft/onnx/load/initializers.h>
#include <weft/onnx/load/table.h>

#include <cmath>

namespace weft::detail::onnx {
namespace {

constexpr std::string_view kFromPyTorch = "pytorch";

using Roles = std::map<std::string, Role>;

/// Finds the names that ops take as settings or as running statistics.
class RolesByUse {
 public:
  explicit RolesByUse(const Model& model) : model_(model) { add(model.graph, main_); }

  Role of(const std::string& name) const {
    return main_.contains(name) ? main_.at(name) : Role::unmarked;
  }

 private:
  void add(const Graph& graph, Roles& roles) {
    for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend();
         ++operation) {
      const auto mark = [&](size_t input, Role role) {
        if (input < operation->inputs.size()) roles.emplace(operation->inputs[input], role);
      };
      for (const Graph* subgraph : subgraphs_of(*operation)) add(*subgraph, roles);
      if (const auto called = model_.functions.find(key_of(*operation));
          called != model_.functions.end()) {
        const Graph& body = called->second.body;
        const auto [entry, is_new] = in_functions_.try_emplace(&body);
        if (is_new) add(body, entry->second);
        for (size_t input = 0; input < body.inputs.size(); ++input) {
          const auto found = entry->second.find(body.inputs[input].name);
          if (found != entry->second.end()) mark(input, found->second);
        }
        continue;
      }
      const OpEntry& op = *find_op(*operation);
      for (const size_t input : op.settings) mark(input, Role::constant);
      for (const size_t input : op.statistics) mark(input, Role::frozen);
      const bool passes_on = op.effect == Effect::reshapes || operation->type == "Cast";
      if (passes_on && !operation->outputs.empty() && roles.contains(operation->outputs[0]))
        mark(0, roles.at(operation->outputs[0]));
    }
  }

  const Model& model_;
  Roles main_;
  std::map<const Graph*, Roles> in_functions_;
};

bool has_one_value(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  const size_t width = std::min<size_t>(size_of(tensor.dtype()), bytes.size());
  return std::ranges::equal(bytes.subspan(width), bytes.first(bytes.size() - width));
}

// PyTorch stores equal tensors once, and names the others with Identity. Fresh gains, biases and
// statistics are all equal, and would then train as one.
void untie_fresh_values(Graph& graph) {
  std::map<std::string, Tensor> fresh;
  for (const StoredTensor& tensor : graph.initializers) {
    if (is_float(tensor.value.dtype()) && has_one_value(tensor.value))
      fresh.emplace(tensor.name, tensor.value);
  }
  std::erase_if(graph.operations, [&](const Operation& operation) {
    const bool renames = key_of(operation) == FunctionKey("", "Identity", "") &&
                         operation.inputs.size() == 1 && operation.outputs.size() == 1;
    if (!renames || !fresh.contains(operation.inputs[0])) return false;
    graph.initializers.push_back({operation.outputs[0], fresh.at(operation.inputs[0])});
    return true;
  });
}

// It holds nothing but zeros, and values so low that they hide a score.
bool is_mask(const Tensor& tensor) {
  const double hiding = tensor.dtype() == DType::f16 ? -6e4 : -1e9;
  return visit_dtype(tensor.dtype(), [&]<class T>(T) {
    bool hides = false;
    for (const T element : tensor.data<T>()) {
      const auto value = convert<double>(element);
      if (value != 0 && !(value <= hiding)) return false;
      hides = hides || value != 0;
    }
    return hides;
  });
}

// `scalars_keep_their_names` is for PyTorch's older exporter, whose own literals are no
// initializers.
bool looks_like_literal(const StoredTensor& tensor, bool scalars_keep_their_names) {
  const std::string_view name = tensor.name;
  const int rank = tensor.value.shape().rank();
  const bool is_numbered =
      name.starts_with("val_") && name.find_first_not_of("0123456789", 4) == name.npos;
  if (name.find("/Constant") != name.npos || (is_numbered && rank <= 1)) return true;
  const bool is_users_name =
      name.find_first_of(":/") == name.npos && name.find_first_not_of("0123456789") != name.npos;
  return (rank == 0 && !(scalars_keep_their_names && is_users_name)) || is_mask(tensor.value);
}

}  // namespace

void make_leaves(Model& model, const OnnxOptions& options) {
  if (model.producer == kFromPyTorch) untie_fresh_values(model.graph);
  const RolesByUse by_use(model);
  const auto is_marked = [](const StoredTensor& tensor) { return tensor.role != Role::unmarked; };
  const bool scalars_keep_their_names =
      model.producer == kFromPyTorch && std::ranges::none_of(model.graph.initializers, is_marked);
  std::set<std::string> not_found = options.trainable;
  const auto role_of = [&](const StoredTensor& tensor) {
    if (is_float(tensor.value.dtype()) && options.trainable.contains(tensor.name)) {
      not_found.erase(tensor.name);
      return Role::trainable;
    }
    // Sizes may not depend on variables, and only Weft's own files are known to heed that.
    if (!is_float(tensor.value.dtype()) && model.producer != kProducer) return Role::constant;
    if (is_marked(tensor)) return tensor.role;
    if (by_use.of(tensor.name) != Role::unmarked) return by_use.of(tensor.name);
    return looks_like_literal(tensor, scalars_keep_their_names) ? Role::constant : Role::trainable;
  };

  // Only the subgraphs can repeat a name.
  std::map<std::string, int> uses;
  for (Graph* graph : all_graphs(model)) {
    for (StoredTensor& tensor : graph->initializers) {
      const Role role = role_of(tensor);
      if (role == Role::constant) continue;
      if (tensor.name.empty()) fail("an initializer has no name");
      const int use = ++uses[tensor.name];
      const std::string name =
          options.prefix + tensor.name + (use > 1 ? fmt::format("#{}", use) : "");
      tensor.node = variable_holding(name, tensor.value, {.trainable = role == Role::trainable});
    }
  }
  if (!not_found.empty())
    fail("`trainable` names {}, which is no float initializer", excerpt(*not_found.begin()));
  for (StoredTensor* tensor : all_tensors(model)) {
    if (!tensor->node.has_value()) tensor->node = constant_holding(tensor->value);
  }
}

}  // namespace weft::detail::onnx
