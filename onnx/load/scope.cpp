#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/traversal.h>
#include <weft/io/file_errors.h>
#include <weft/onnx/load/scope.h>
#include <weft/onnx/load/survey.h>
#include <weft/onnx/load/table.h>

namespace weft::detail::onnx {

Scope::Scope(Build& build)
    : Scope(build, nullptr, default_opset(build.file.model, nullptr), nullptr) {}

Nodes Scope::run(const Graph& graph, const Nodes& inputs) {
  if (inputs.size() != graph.inputs.size())
    fail("its graph has {} inputs, but gets {}", graph.inputs.size(), inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index)
    define(graph.inputs[index].name, inputs[index]);
  for (const StoredTensor& tensor : graph.initializers) define(tensor.name, tensor.node);
  for (const Operation& operation : graph.operations) {
    try {
      apply(operation);
    } catch (const Error& error) {
      fail("{}: {}", describe(operation), error.what());
    }
  }
  Nodes outputs;
  for (const Port& output : graph.outputs) {
    outputs.push_back(*find(output.name));
    if (!outputs.back().has_value())
      fail("the output {} is an input that is left out", excerpt(output.name));
  }
  return outputs;
}

Nodes Scope::run_inner(const Graph& graph, const Nodes& inputs) const {
  return Scope(build_, this, opset_, arguments_).run(graph, inputs);
}

const Node* Scope::find(const std::string& name) const {
  const auto found = values_.find(name);
  if (found != values_.end()) return &found->second;
  return outer_ != nullptr ? outer_->find(name) : nullptr;
}

bool Scope::is_known_when_planning(const Node& node) const {
  const auto is_read = [](const Node& reader, size_t input) {
    return use_of(reader, input) == Use::value;
  };
  const auto is_data = [&](const Node& part) {
    return is_variable(part) || build_.parameters.contains(part);
  };
  return std::ranges::none_of(topological_order({&node, 1}, is_read).nodes, is_data);
}

void Scope::define(const std::string& name, const Node& node) {
  if (node.has_value()) build_.sizes.note_open(node);
  if (values_.emplace(name, node).second) names_.push_back(name);
}

void Scope::apply(const Operation& operation) {
  Nodes inputs;
  for (const std::string& name : operation.inputs)
    inputs.push_back(name.empty() ? Node() : *find(name));
  const ResolvedAttributes attributes = resolved(operation.attributes);
  const auto& functions = build_.file.model.functions;
  const auto called = functions.find(key_of(operation));
  const Nodes results = called != functions.end()
                            ? call_function(called->second, attributes, inputs)
                            : call_op(operation, attributes, inputs);
  for (size_t index = 0; index < operation.outputs.size(); ++index) {
    if (operation.outputs[index].empty()) continue;
    if (index >= results.size() || !results[index].has_value())
      fail("output {} is not supported", index);
    define(operation.outputs[index], results[index]);
  }
}

ResolvedAttributes Scope::resolved(const Attributes& attributes) const {
  ResolvedAttributes all;
  for (const auto& [name, attribute] : attributes) {
    const auto* reference = std::get_if<Reference>(&attribute);
    if (reference == nullptr) {
      all[name] = &attribute;
    } else if (arguments_ == nullptr) {
      fail("the attribute {} refers to a function's, but lies in none", excerpt(name));
    } else if (arguments_->contains(reference->name)) {
      all[name] = arguments_->at(reference->name);
    }
  }
  return all;
}

Nodes Scope::call_function(const LocalFunction& function, ResolvedAttributes arguments,
                           Nodes inputs) const {
  for (const auto& [name, attribute] : function.defaults) arguments.emplace(name, &attribute);
  inputs.resize(std::max(inputs.size(), function.body.inputs.size()));
  const int64_t opset = default_opset(build_.file.model, &function);
  return Scope(build_, nullptr, opset, &arguments).run(function.body, inputs);
}

Nodes Scope::call_op(const Operation& operation, const ResolvedAttributes& attributes,
                     const Nodes& inputs) {
  const OpEntry& op = *find_op(operation);
  // Profiles and later errors then name the op, and the line that loaded the model.
  const OutsideAnyCall within_this_op;
  const OriginScope origin({op.type, build_.location});
  Nodes results = build_.sizes.results(op.effect, inputs, [&](const Nodes& operands) {
    Call call(*this, operation, attributes, operands);
    Nodes made = std::visit([&](auto function) { return Nodes{function(call)}; }, op.function);
    call.require_all_read();
    return made;
  });
  if (build_.file.options.merge_ops && results.size() == 1) {
    build_.producers.emplace(results[0], Producer{op.type, inputs});
    if (const std::optional<Merged> merged = merged_op(results[0], build_.producers)) {
      results[0] = merged->result;
      build_.bypassed.insert(merged->inner_values.begin(), merged->inner_values.end());
    }
  }
  return results;
}

}  // namespace weft::detail::onnx
