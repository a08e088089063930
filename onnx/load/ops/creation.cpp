#include <weft/onnx/format/element_types.h>
#include <weft/onnx/load/ops/common.h>

#include <numbers>

namespace weft::detail::onnx {
namespace {

template <class T>
Node vector_constant(const std::vector<T>& values) {
  return constant(Tensor::of({std::ssize(values)}, values));
}

Node stored_constant(Call& c) {
  if (const auto* tensor = c.find<StoredTensor>("value")) return tensor->node;
  if (const auto* value = c.find<float>("value_float")) return constant(Tensor::full({}, *value));
  if (const auto* value = c.find<int64_t>("value_int")) return to_node(*value);
  if (const auto* values = c.find<std::vector<float>>("value_floats"))
    return vector_constant(*values);
  if (const auto* values = c.find<Extents>("value_ints")) return vector_constant(*values);
  fail("only dense constants of numbers are supported");
}

Node filled(Call& c) {
  const auto* value = c.find<StoredTensor>("value");
  const Node element = value != nullptr ? c.folded(reshape(value->node, {})) : full({}, 0);
  return broadcast_shape(element, c[0].shape().is_fixed() ? as_sizes(c.scalars(0)) : c[0]);
}

Node range(Call& c) {
  c.ignore({"stash_type"});
  const Node start = c.scalar(0);
  const Node limit = c.scalar(1);
  const Node delta = c.scalar(2);
  const DType dtype = start.dtype();
  if (const auto step = exact_integer(delta)) return cast(arange(start, limit, *step), dtype);
  if (is_integer(dtype))
    return start + cast(arange(c.folded(-((start - limit) / delta))), dtype) * delta;
  const Node count = as_index(ceil((as_double(limit) - as_double(start)) / as_double(delta)));
  return cast(as_double(start) + as_double(arange(c.folded(count))) * as_double(delta), dtype);
}

Node eye_like(Call& c) {
  const Node& x = with_rank_in(c[0], 2, 2);
  const Node is_diagonal = positions_along(x, 1) - positions_along(x, 0) == c.integer("k", 0);
  return cast(is_diagonal, dtype_for_type(c.integer("dtype", type_for_dtype(x.dtype()))));
}

// Unlike Weft's, it takes a label that is out of range, and marks nothing for it.
Node one_hot_of(Call& c) {
  const Node depth = c.folded(as_index(c.scalar(1)));
  const Node labels = expand_dims(as_index(c[0]), -1);
  const Node wrapped = c.opset() >= 11 ? where(labels < 0, labels + depth, labels) : labels;
  const Node marks = where(wrapped == arange(depth), select(c[2], 0, 1), select(c[2], 0, 0));
  return moveaxis(marks, -1, c.integer("axis", -1));
}

Node cosine_window(Call& c, double constant_term, double first, double second) {
  const Node size = c.scalar(0);
  const Node period = as_double(size) - (c.flag("periodic", true) ? 0 : 1);
  const Node angle = as_double(arange(size)) * (2 * std::numbers::pi) / period;
  const Node window = constant_term - first * cos(angle) + second * cos(2 * angle);
  return cast(window, dtype_for_type(c.integer("output_datatype", type_for_dtype(DType::f32))));
}

Node hamming_window(Call& c) {
  if (c.opset() < 29) return cosine_window(c, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(c, c.real("alpha", 0.54F), c.real("beta", 0.46F), 0);
}

}  // namespace

OpEntries creation_ops() {
  constexpr Effect kFoldable = Effect::foldable;
  return {
      {"BlackmanWindow", kFoldable, [](Call& c) { return cosine_window(c, 0.42, 0.5, 0.08); }},
      {"Constant", kFoldable, stored_constant},
      {"ConstantOfShape", kFoldable, filled},
      {"EyeLike", kFoldable, eye_like},
      {"HammingWindow", kFoldable, hamming_window},
      {"HannWindow", kFoldable, [](Call& c) { return cosine_window(c, 0.5, 0.5, 0); }},
      {"OneHot", kFoldable, one_hot_of, {0, 1, 2}},
      {"Range", kFoldable, range, {0, 1, 2}},
  };
}

}  // namespace weft::detail::onnx
