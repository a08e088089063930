#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/steps.h>
#include <weft/graph/subgraph.h>
#include <weft/onnx/load/sizes.h>
#include <weft/ops/concat.h>
#include <weft/ops/reshape.h>
#include <weft/ops/select.h>
#include <weft/ops/sizes.h>

#include <numeric>

namespace weft::detail::onnx {
namespace {

constexpr int64_t kMostFolded = 4096;
// The widths of a padding have two for each axis.
constexpr int64_t kMostListed = 2 * Shape::kMaxRank;

int64_t most_elements(const Node& node) { return node.shape().element_count().max(); }

bool fits_a_list(const Node& node) {
  return node.shape().is_fixed() && most_elements(node) <= kMostListed;
}

bool is_constant(const Node& node) { return constant_value(node) != nullptr; }

Node element_of(const Tensor& values, int64_t index) {
  Tensor element = Tensor::empty({}, values.dtype());
  const size_t width = element.bytes().size();
  std::ranges::copy(values.bytes().subspan(index * width, width), element.bytes().begin());
  return constant_holding(element);
}

}  // namespace

Nodes SizeArithmetic::results(Effect effect, const Nodes& inputs, const Apply& apply) {
  Nodes all = apply(inputs);
  const auto is_known = [&](const Node& x) { return !x.has_value() || is_listed(x); };
  const auto is_list = [&](const Node& x) { return lists_.contains(x); };
  const auto is_small = [](const Node& x) { return x.has_value() && fits_a_list(x); };
  if (std::ranges::any_of(inputs, is_list) && std::ranges::all_of(inputs, is_known) &&
      !all.empty() && std::ranges::all_of(all, is_small)) {
    std::optional<Nodes> elements;
    if (effect == Effect::reshapes) elements = scalars(inputs[0]);
    if (effect == Effect::elementwise)
      elements = listed_elementwise(inputs, most_elements(all[0]), apply);
    if (effect == Effect::moves) elements = listed_moves(inputs, 1, all, apply);
    if (effect == Effect::joins) elements = listed_moves(inputs, inputs.size(), all, apply);
    if (elements) {
      std::span<const Node> rest = *elements;
      for (Node& result : all) {
        result = from_scalars(take_front(rest, most_elements(result)), result.shape().extents(),
                              result.dtype());
      }
    }
  }
  for (Node& result : all) {
    if (!result.has_value()) continue;
    if (effect != Effect::other) result = folded(result);
    note_open(result);
  }
  return all;
}

void SizeArithmetic::note_open(const Node& node) {
  if (!is_constant(node)) open_.insert(node);
}

Node SizeArithmetic::folded(const Node& node) {
  if (is_constant(node) || most_elements(node) > kMostFolded) return node;
  const Subgraph graph({&node, 1}, open_);
  for (const Node& part : graph.order.nodes) {
    if (open_.contains(part) || leaf_info(part) != nullptr || most_elements(part) > kMostFolded)
      return node;
  }
  try {
    return constant_holding(executor_.evaluate(node));
  } catch (const Error&) {
    // It may lie in a branch that is never taken. If not, the step will say what is wrong.
    return node;
  }
}

Nodes SizeArithmetic::scalars(const Node& node) const {
  if (const auto list = lists_.find(node); list != lists_.end()) return list->second;
  if (!node.shape().is_fixed() || most_elements(node) > kMostFolded) {
    fail("it needs a short list of a fixed length, and not the shape {}", node.shape());
  }
  const Tensor* values = constant_value(node);
  Nodes elements;
  for (int64_t index = 0; index < most_elements(node); ++index)
    elements.push_back(values != nullptr ? element_of(*values, index)
                                         : select(flatten(node), 0, index));
  return elements;
}

Node SizeArithmetic::from_scalars(Nodes elements, const Extents& dims, DType dtype) {
  for (Node& element : elements) {
    const std::optional<int64_t> exact = exact_integer(element);
    element = exact ? constant_holding(Tensor::full({}, *exact, dtype)) : folded(element);
    note_open(element);
  }
  if (std::ranges::all_of(elements, is_constant)) {
    Tensor values = Tensor::empty(dims, dtype);
    auto next = values.bytes().begin();
    for (const Node& element : elements)
      next = std::ranges::copy(constant_value(element)->bytes(), next).out;
    return constant_holding(values);
  }
  Node whole = elements.size() == 1 ? elements[0] : stack(elements);
  if (whole.shape() != Shape(dims)) whole = reshape(whole, dims);
  lists_.emplace(whole, std::move(elements));
  return whole;
}

bool SizeArithmetic::is_listed(const Node& node) const {
  return lists_.contains(node) || (is_constant(node) && fits_a_list(node));
}

std::optional<Nodes> SizeArithmetic::listed_elementwise(const Nodes& inputs, int64_t count,
                                                        const Apply& apply) const {
  std::vector<Nodes> lists;
  for (const Node& input : inputs) {
    lists.push_back(input.has_value() ? scalars(input) : Nodes(1));
    if (lists.back().size() != 1 && std::ssize(lists.back()) != count) return std::nullopt;
  }
  Nodes elements;
  for (int64_t index = 0; index < count; ++index) {
    Nodes operands;
    for (const Nodes& list : lists) operands.push_back(list[index % list.size()]);
    elements.push_back(apply(operands).at(0));
  }
  return elements;
}

// The op moves the elements' numbers as it would move the elements.
std::optional<Nodes> SizeArithmetic::listed_moves(const Nodes& inputs, size_t sources,
                                                  const Nodes& results, const Apply& apply) {
  Nodes all;
  Nodes numbered = inputs;
  for (size_t index = 0; index < sources; ++index) {
    Extents numbers(most_elements(inputs[index]));
    std::iota(numbers.begin(), numbers.end(), std::ssize(all));
    numbered[index] = constant_holding(Tensor::of(inputs[index].shape(), numbers));
    std::ranges::copy(scalars(inputs[index]), std::back_inserter(all));
  }
  Nodes elements;
  const Nodes moved = apply(numbered);
  for (size_t index = 0; index < results.size(); ++index) {
    const Node numbers = folded(moved.at(index));
    if (!is_constant(numbers)) return std::nullopt;
    for (const int64_t number : constant_value(numbers)->data<int64_t>())
      elements.push_back(all.at(number));
  }
  return elements;
}

std::optional<int64_t> exact_integer(const Node& node) {
  const TensorType& type = type_of(node);
  if (!has_exact_values(type) || type.values->size() != 1) return std::nullopt;
  return type.values->front().min;
}

Interval bounds_of(const Node& node) {
  const auto& values = type_of(node).values;
  if (!values || values->empty()) return {};
  return {std::ranges::min(*values, {}, &Interval::min).min,
          std::ranges::max(*values, {}, &Interval::max).max};
}

std::optional<Number> only_number(const Node& node) {
  const Tensor* value = constant_value(node);
  if (value == nullptr || value->size() != 1) return std::nullopt;
  if (value->dtype() == DType::boolean) return value->item<bool>();
  return is_float(value->dtype()) ? Number(value->item<double>()) : Number(value->item<int64_t>());
}

Node length_of(const Node& x, int64_t axis) {
  if (!x.shape().has_rank() || !x.shape()[axis].is_fixed()) return dim(x, axis);
  return constant_holding(Tensor::full({}, x.shape()[axis].value(), DType::i64));
}

}  // namespace weft::detail::onnx
