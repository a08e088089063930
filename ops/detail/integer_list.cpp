#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/node_data.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

namespace weft {

Size::Size(const Dim& dim) : value(dim.min()) {
  if (!dim.is_fixed()) {
    detail::fail("the dynamic dimension {} is not a size; use dim(x, axis) or shape_of(x)", dim);
  }
}

namespace detail {

IntegerList::IntegerList(const Sizes& sizes, std::vector<Input>& inputs) {
  for (const Size& size : sizes.entries) {
    const Node* node = std::get_if<Node>(&size.value);
    if (node == nullptr) {
      entries_.push_back({false, std::get<int64_t>(size.value)});
      continue;
    }
    const TensorType& type = type_of(*node);
    if (type.shape.has_rank() && type.shape.rank() > 1) {
      fail("sizes and axes must be scalars or vectors, not {}", type.shape);
    }
    if (has_exact_values(type)) {
      for (const Interval& value : *type.values) entries_.push_back({false, value.min});
    } else {
      entries_.push_back({true, std::ssize(inputs)});
      inputs.emplace_back(*node, Use::plan_time);
    }
  }
}

std::optional<std::vector<Interval>> IntegerList::bounds(const ShapeContext& context) const {
  std::vector<Interval> all;
  for (const auto& [is_input, value] : entries_) {
    if (!is_input) {
      all.push_back({value, value});
      continue;
    }
    const TensorType& type = context.type(value);
    const Dim count = type.shape.element_count();
    if (count.min() > Shape::kMaxRank) {
      fail("{} sizes or axes are more than the highest rank, {}", count, Shape::kMaxRank);
    }
    if (!count.is_fixed()) return std::nullopt;
    const std::vector<Interval> values = type.values.value_or(std::vector<Interval>(count.value()));
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

std::optional<Extents> IntegerList::exact(const ShapeContext& context) const {
  const std::optional<std::vector<Interval>> all = bounds(context);
  if (!all) return std::nullopt;
  Extents values;
  for (const Interval& value : *all) {
    if (!value.is_fixed()) return std::nullopt;
    values.push_back(value.min);
  }
  return values;
}

Shape IntegerList::shape(const ShapeContext& context) const {
  const std::optional<std::vector<Interval>> all = bounds(context);
  if (!all) return Shape::unknown_rank();
  std::vector<Dim> dims;
  for (const Interval& size : *all) dims.push_back(to_dim(size));
  return dims;
}

Sizes IntegerList::sizes(const Node& node) const {
  Sizes result;
  for (const auto& [is_input, value] : entries_) {
    result.entries.push_back(is_input ? Size(node.inputs()[value]) : Size(value));
  }
  return result;
}

Dim to_dim(const Interval& size) {
  if (size.max < 0) fail("a size cannot be {}", size.max);
  return Dim::dynamic(std::max<int64_t>(size.min, 0), size.max);
}

void require_step(int64_t step) {
  if (step == 0 || step == std::numeric_limits<int64_t>::min()) fail("the step cannot be {}", step);
}

Node to_node(const Size& size) {
  const Node* node = std::get_if<Node>(&size.value);
  if (node == nullptr) return constant(Tensor::full({}, std::get<int64_t>(size.value), DType::i64));
  if (!is_integer(node->dtype())) fail("sizes and axes must be integers, not {}", node->dtype());
  return cast(node->shape() == Shape{} ? *node : reshape(*node, {}), DType::i64);
}

}  // namespace detail
Node detail::checked_length(const Size& size) { return dim(full({to_node(size)}, 0), 0); }

}  // namespace weft
