#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/traversal.h>

namespace weft {

using detail::fail;
using detail::LeafInfo;

namespace {

class NamedLeaf final : public Op {
 public:
  NamedLeaf(LeafInfo info, TensorType type) : info_(std::move(info)), type_(std::move(type)) {}

  const LeafInfo& info() const { return info_; }
  std::string name() const override { return info_.initializer ? "Variable" : "Placeholder"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override { return type_; }

  View compute(ComputeContext& /*context*/) const override {
    fail("'{}' has no value outside an executor", info_.name);
  }

 private:
  LeafInfo info_;
  TensorType type_;
};

class Constant final : public Op {
 public:
  explicit Constant(Tensor value) : value_(std::move(value)) {}

  const Tensor& value() const { return value_; }
  std::string name() const override { return "Constant"; }

  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    TensorType type{value_.shape(), value_.dtype()};
    if (is_integer(type.dtype) && value_.size() <= Shape::kMaxRank) {
      type.values.emplace();
      for (const int64_t value : value_.to_vector<int64_t>()) {
        type.values->push_back({value, value});
      }
    }
    return type;
  }

  View compute(ComputeContext& context) const override { return context.constant(value_); }

 private:
  Tensor value_;
};

Node make_variable(LeafInfo info, const TensorType& type, const VariableOptions& options) {
  if (info.name.empty()) fail("the name is empty");
  if (!type.shape.is_fixed()) fail("'{}' needs a fixed shape, not {}", info.name, type.shape);
  if (!info.initializer) fail("'{}' has no initializer", info.name);
  info.trainable = options.trainable && is_float(type.dtype);
  info.persistent = options.persistent;
  return make_node(std::make_shared<NamedLeaf>(std::move(info), type), {});
}

}  // namespace

const LeafInfo* detail::leaf_info(const Node& node) {
  const auto* leaf = node.inputs().empty() ? dynamic_cast<const NamedLeaf*>(&node.op()) : nullptr;
  return leaf != nullptr ? &leaf->info() : nullptr;
}

bool detail::is_placeholder(const Node& node) {
  return leaf_info(node) != nullptr && !is_variable(node);
}

bool detail::is_variable(const Node& node) {
  const LeafInfo* info = leaf_info(node);
  return info != nullptr && info->initializer;
}

bool detail::is_draw(const Node& node) { return is_variable(node) && leaf_info(node)->draw; }

const Tensor* detail::constant_value(const Node& node) {
  const auto* op = dynamic_cast<const Constant*>(&node.op());
  return op != nullptr ? &op->value() : nullptr;
}

Node detail::next_draw(const std::string& stream) {
  if (stream.empty()) fail("the stream's name is empty");
  const auto first_state = [](const Shape& shape, DType /*dtype*/, uint64_t seed) {
    return Tensor::of<int64_t>(shape, {static_cast<int64_t>(seed), 0});
  };
  const LeafInfo info{"random." + stream, first_state, false, true, next_serial()};
  return make_node(std::make_shared<NamedLeaf>(info, TensorType{{2}, DType::i64}), {});
}

Node placeholder(const std::string& name, const Shape& shape, DType dtype,
                 SourceLocation location) {
  return detail::call("placeholder", location, [&] {
    return make_node(std::make_shared<NamedLeaf>(LeafInfo{name}, TensorType{shape, dtype}), {});
  });
}

Node constant(const Tensor& value, SourceLocation location) {
  return detail::call("constant", location,
                      [&] { return detail::constant_holding(value.clone()); });
}

Node detail::constant_holding(const Tensor& value) {
  return make_node(std::make_shared<Constant>(value), {});
}

Node detail::variable_with(std::vector<Node> companions, const std::string& name,
                           const Shape& shape, Initializer initializer,
                           const VariableOptions& options) {
  return make_variable(
      {.name = name, .initializer = std::move(initializer), .companions = std::move(companions)},
      {shape, options.dtype.value_or(DType::f32)}, options);
}

Node detail::variable_holding(const std::string& name, const Tensor& value,
                              const VariableOptions& options) {
  const auto snapshot = [value](auto&&...) { return Tensor(value); };
  return make_variable({.name = name, .initializer = snapshot, .has_snapshot = true},
                       {value.shape(), value.dtype()}, options);
}

Node variable(const std::string& name, const Shape& shape, Initializer initializer,
              const VariableOptions& options, SourceLocation location) {
  return detail::call("variable", location, [&] {
    return detail::variable_with({}, name, shape, std::move(initializer), options);
  });
}

Node variable(const std::string& name, const Tensor& initial, const VariableOptions& options,
              SourceLocation location) {
  return detail::call("variable", location, [&] {
    const DType dtype = options.dtype.value_or(initial.dtype());
    return detail::variable_holding(name, initial.astype(dtype), options);
  });
}

std::vector<Node> variables(const Node& node) {
  const auto every_input = [](const Node&, size_t) { return true; };
  std::vector<Node> nodes = detail::topological_order({&node, 1}, every_input).nodes;
  std::erase_if(nodes, [](const Node& x) { return !detail::is_variable(x) || detail::is_draw(x); });
  return nodes;
}

std::vector<Node> trainable_variables(const Node& node) {
  std::vector<Node> nodes = variables(node);
  std::erase_if(nodes, [](const Node& leaf) { return !detail::leaf_info(leaf)->trainable; });
  return nodes;
}

const std::string& name_of(const Node& leaf) {
  const LeafInfo* info = detail::leaf_info(leaf);
  if (info == nullptr) {
    fail("only placeholders and variables have names, and this node is a {}", leaf.op().name());
  }
  return info->name;
}

}  // namespace weft
