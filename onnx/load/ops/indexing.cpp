#include <weft/onnx/load/ops/common.h>
#include <weft/ops/sorting.h>

namespace weft::detail::onnx {
namespace {

Node gathered(Call& c) {
  const int64_t axis = c.integer("axis", 0);
  const std::optional<int64_t> index = exact_integer(c[1]);
  const bool is_a_view = index && c[1].shape() == Shape{} && c[0].shape().has_rank() &&
                         *index < c[0].shape()[axis].min() && *index >= -c[0].shape()[axis].min();
  return is_a_view ? select(c[0], axis, *index) : gather(c[0], c[1], axis);
}

// The indices may be shorter than the data along the other axes.
Node gathered_elements(Call& c) {
  Node x = c[0];
  const int along_axis = normalize_axis(c.integer("axis", 0), x.shape());
  for (int axis = 0; axis < rank_of(x); ++axis) {
    if (axis != along_axis) x = slice(x, axis, 0, length_of(c[1], axis));
  }
  return take_along_axis(x, c[1], along_axis);
}

// The row-major position that `indices` give among the first axes of `x`. Each index is checked,
// since one that is too large could still give a valid position.
Node flat_positions(const Node& x, const Nodes& indices, Node positions) {
  if (std::ssize(indices) > rank_of(x))
    fail("it has {} indices for the shape {}", indices.size(), x.shape());
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    const Node length = length_of(x, axis);
    positions = positions * length + gather(arange(length), indices[axis]);
  }
  return positions;
}

/// `x` with its indexed axes joined, and the rows of that which tuples of indices pick.
struct Rows {
  Rows(const Node& x, const Node& tuples, int64_t batch_axes) {
    const Node like = reduce_sum(tuples, -1);
    if (batch_axes < 0 || batch_axes > rank_of(like)) fail("batch_dims cannot be {}", batch_axes);
    if (tuples.shape()[-1].value() > rank_of(x))
      fail("the indices {} are too long for {}", tuples.shape(), x.shape());
    Nodes indices;
    for (int axis = 0; axis < batch_axes; ++axis) indices.push_back(positions_along(like, axis));
    for (int64_t part = 0; part < tuples.shape()[-1].value(); ++part)
      indices.push_back(select(tuples, -1, part));
    picked = flat_positions(x, indices, zeros_like(like));
    all = flatten(expand_dims(x, 0), 0, std::ssize(indices));
  }

  Node all;
  Node picked;
};

Node gathered_rows(Call& c) {
  const Rows rows(c[0], c[1], c.integer("batch_dims", 0));
  return gather(rows.all, rows.picked);
}

// With `updates` at these row-major positions.
Node scattered(Call& c, const Node& positions, const Node& updates) {
  const Node x = flatten(c[0]);
  const Node at = flatten(positions);
  const Node values = flatten(updates);
  const std::string_view reduction = c.choice("reduction", {"none", "add", "max", "min"});
  Node result;
  if (reduction == "none") {
    result = put_along_axis(x, at, values, 0);
  } else if (reduction == "add") {
    result = scatter_add(x, at, values);
  } else {
    // The last update for a position stays, so they go in order.
    const Node order = argsort(values, 0, {.descending = reduction == "min"});
    const Node best = put_along_axis(x, gather(at, order), gather(values, order), 0);
    result = reduction == "max" ? maximum(x, best) : minimum(x, best);
  }
  return reshape(result, shape_of(c[0]));
}

Node scattered_elements(Call& c) {
  const int along_axis = normalize_axis(c.integer("axis", 0), c[0].shape());
  const Node& given = with_rank_in(c[1], rank_of(c[0]), rank_of(c[0]));
  Nodes indices;
  for (int axis = 0; axis < rank_of(given); ++axis)
    indices.push_back(axis == along_axis ? given : positions_along(given, axis));
  return scattered(c, flat_positions(c[0], indices, to_node(0)), c[2]);
}

Node scattered_rows(Call& c) {
  const Rows rows(c[0], c[1], 0);
  const Node width = length_of(flatten(expand_dims(rows.all, 1), 1), 1);
  return scattered(c, expand_dims(rows.picked, -1) * width + arange(width), c[2]);
}

Node scattered_into_cache(Call& c) {
  const Node& cache = c[0];
  const int axis = normalize_axis(c.integer("axis", -2), cache.shape());
  const Node starts = c.has(2) ? c[2] : full({1}, 0, DType::i64);
  Node at = along(starts, 0, rank_of(cache)) + positions_along(c[1], axis);
  if (c.choice("mode", {"linear", "circular"}) == "circular") at = at % length_of(cache, axis);
  return put_along_axis(cache, at, c[1], axis);
}

Nodes top_k(Call& c) {
  c.ignore({"sorted"});
  const Node k = c.opset() < 10 ? to_node(c.required<int64_t>("k")) : c.scalar(1);
  const auto [values, indices] =
      topk(c[0], k, {.axis = c.integer("axis", -1), .largest = c.flag("largest", true)});
  return {values, indices};
}

// Their number decides a shape, so it must follow from the feeds.
Node true_positions(const Call& c, const Node& flags) {
  return slice(argsort(cast(!flags, DType::u8)), 0, 0, c.folded(reduce_sum(flags)));
}

Node non_zero(Call& c) {
  const Node& x = with_rank_in(c[0], 1);
  Node rest = true_positions(c, cast(flatten(x), DType::boolean));
  Nodes indices(rank_of(x));
  for (int axis = rank_of(x) - 1; axis >= 0; --axis) {
    const Node length = maximum(length_of(x, axis), 1);
    indices[axis] = rest % length;
    rest = rest / length;
  }
  return stack(indices);
}

Node compressed(Call& c) {
  const auto* axis = c.find<int64_t>("axis");
  const Node kept = true_positions(c, with_rank_in(c[1], 1, 1));
  return axis != nullptr ? gather(c[0], kept, *axis) : gather(flatten(c[0]), kept);
}

Node triangle(Call& c) {
  const Node diagonal = c.has(1) ? c.scalar(1) : to_node(0);
  return c.flag("upper", true) ? triu(c[0], diagonal) : tril(c[0], diagonal);
}

Node reversed_sequences(Call& c) {
  const Node& x = with_rank_in(c[0], 2);
  const int time_axis = normalize_axis(c.integer("time_axis", 0), x.shape());
  const Node lengths =
      along(c[1], normalize_axis(c.integer("batch_axis", 1), x.shape()), rank_of(x));
  const Node time = positions_along(x, time_axis);
  return take_along_axis(x, where(time < lengths, lengths - 1 - time, time), time_axis);
}

}  // namespace

OpEntries indexing_ops() {
  constexpr Effect kFoldable = Effect::foldable;
  return {
      {"Compress", kFoldable, compressed},
      {"Gather", Effect::moves, gathered},
      {"GatherElements", Effect::moves, gathered_elements},
      {"GatherND", Effect::moves, gathered_rows},
      {"NonZero", kFoldable, non_zero, {0}},
      {"ReverseSequence", kFoldable, reversed_sequences},
      {"Scatter", kFoldable, scattered_elements},
      {"ScatterElements", kFoldable, scattered_elements},
      {"ScatterND", kFoldable, scattered_rows},
      {"TensorScatter", Effect::other, scattered_into_cache},
      {"TopK", kFoldable, top_k},
      {"Trilu", kFoldable, triangle},
  };
}

}  // namespace weft::detail::onnx
