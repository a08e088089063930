#include <weft/io/file_errors.h>
#include <weft/onnx/load/call.h>
#include <weft/onnx/load/scope.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/reshape.h>

namespace weft::detail::onnx {

int64_t Call::opset() const { return scope_.opset(); }

const Node& Call::operator[](size_t input) {
  if (!has(input)) fail("it lacks input {}", input);
  was_read_[input] = true;
  return inputs_[input];
}

Nodes Call::inputs_from(size_t first) {
  Nodes nodes;
  for (size_t input = first; input < inputs_.size(); ++input) nodes.push_back((*this)[input]);
  return nodes;
}

Nodes Call::scalars(size_t input) { return scope_.build().sizes.scalars((*this)[input]); }

Node Call::scalar(size_t input) {
  const Node& node = (*this)[input];
  if (!node.shape().element_count().contains(1))
    fail("input {} must have one element, and not the shape {}", input, node.shape());
  if (node.shape() == Shape{}) return node;
  return node.shape().is_fixed() ? scalars(input)[0] : reshape(node, {});
}

std::optional<Nodes> Call::listed(const char* attribute, size_t input, int64_t since) {
  if (opset() >= since) return has(input) ? std::optional(scalars(input)) : std::nullopt;
  const auto* values = find<Extents>(attribute);
  if (values == nullptr) return std::nullopt;
  Nodes nodes;
  for (const int64_t value : *values) nodes.push_back(to_node(value));
  return nodes;
}

Node Call::folded(const Node& node) const { return scope_.build().sizes.folded(node); }

Node Call::worked_along(const Nodes& axes, const Node& result) const {
  const Shape& shape = inputs_[0].shape();
  const std::optional<int64_t> axis = axes.size() == 1 ? exact_integer(axes[0]) : std::nullopt;
  const bool is_last = axis == -1 || (shape.has_rank() && axis == shape.rank() - 1);
  scope_.build().producers.emplace(result, Producer{operation_.type, inputs_, is_last});
  return result;
}

std::string_view Call::choice(const char* name, std::initializer_list<std::string_view> choices) {
  const auto* text = find<std::string>(name);
  if (text == nullptr) return *choices.begin();
  if (std::ranges::find(choices, *text) == choices.end())
    fail("{} = {} is not supported; there are {}", name, excerpt(*text), fmt::join(choices, ", "));
  return *text;
}

void Call::ignore(std::initializer_list<const char*> names) {
  for (const char* name : names) take(name);
}

void Call::require_all_read() const {
  for (const auto& [name, value] : attributes_) {
    if (!taken_.contains(name))
      fail("the attribute {} is not supported in opset {}", excerpt(name), opset());
  }
  for (size_t input = 0; input < inputs_.size(); ++input) {
    if (has(input) && !was_read_[input])
      fail("input {} is not supported in opset {}", input, opset());
  }
}

const Attribute* Call::take(const char* name) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return nullptr;
  taken_.insert(found->first);
  return found->second;
}

}  // namespace weft::detail::onnx
