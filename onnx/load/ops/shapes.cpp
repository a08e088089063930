// Ops that measure a shape, or give the same elements another one.
#include <weft/onnx/load/ops/common.h>
#include <weft/onnx/load/scope.h>

namespace weft::detail::onnx {
namespace {

Node measured(Call& c) {
  constexpr int64_t kEnd = Shape::kMaxRank;
  const int64_t start = c.integer("start", 0);
  const int64_t end = c.integer("end", kEnd);
  if (!c[0].shape().has_rank()) return slice(shape_of(c[0]), 0, start, end);
  const int rank = rank_of(c[0]);
  const auto position = [rank](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const Nodes lengths = lengths_of(c[0], position(start), position(end));
  return c.scope().build().sizes.from_scalars(lengths, {std::ssize(lengths)}, DType::i64);
}

Node counted(Call& c) {
  return c.scope().build().sizes.from_scalars({length_of(flatten(c[0]), 0)}, {}, DType::i64);
}

// A size of 0 stands for the old length. Arithmetic, unlike `where`, keeps the bounds of a length.
Node or_old_length(const Node& size, const Node& old) {
  if (exact_integer(size) == 0) return old;
  if (bounds_of(size).min >= 0) return size + old * (1 - minimum(size, 1));
  return size + old * (1 - minimum(maximum(size, -size), 1));
}

Node reshaped(Call& c) {
  const Node& x = c[0];
  Nodes sizes = c.scalars(1);
  if (c.flag("allowzero")) return reshape(x, as_sizes(sizes));
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    const bool has_axis =
        x.shape().has_rank() ? axis < rank_of(x) : exact_integer(sizes[axis]) == 0;
    const bool is_own_length = axis_measured(sizes[axis], x) == axis;
    if (has_axis && !is_own_length && bounds_of(sizes[axis]).contains(0))
      sizes[axis] = or_old_length(sizes[axis], length_of(x, axis));
  }
  return reshape(x, as_sizes(sizes));
}

Node flattened(Call& c) {
  const int64_t given = c.integer("axis", 1);
  const int64_t axis = given < 0 ? given + rank_of(c[0]) : given;
  if (axis < 0 || axis > rank_of(c[0]))
    fail("axis {} is outside the shape {}", given, c[0].shape());
  return flatten(flatten(expand_dims(c[0], {0, -1}), 0, axis), 1);
}

Node squeezed(Call& c) {
  const std::optional<Nodes> axes = c.listed("axes", 1, 13);
  return axes && !axes->empty() ? squeeze(c[0], {as_sizes(*axes), false}) : squeeze(c[0]);
}

Node unsqueezed(Call& c) {
  const std::optional<Nodes> axes = c.listed("axes", 1, 13);
  if (!axes) fail("it lacks its axes");
  return expand_dims(c[0], {as_sizes(*axes), false});
}

// Both shapes broadcast, as they do in arithmetic. Of this sum only the shape is ever needed.
Node expanded(Call& c) {
  const Sizes target = c[1].shape().is_fixed() ? as_sizes(c.scalars(1)) : c[1];
  const Node both = full(shape_of(c[0]), 0) + full(target, 0);
  return broadcast_shape(c[0], shape_of(both));
}

Node transposed(Call& c) {
  const auto* order = c.find<Extents>("perm");
  return order != nullptr ? transpose(c[0], *order) : transpose(c[0]);
}

struct Blocks {
  explicit Blocks(Call& c)
      : size(c.required<int64_t>("blocksize")),
        is_depth_first(c.choice("mode", {"DCR", "CRD"}) == "DCR") {
    if (size < 1) fail("the blocksize cannot be {}", size);
  }

  int64_t size;
  bool is_depth_first;  ///< Whether a channel's place in its block is the slower index.
};

Node depth_to_space(Call& c) {
  const auto [size, is_depth_first] = Blocks(c);
  const Node& x = with_rank_in(c[0], 4, 4);
  const Node blocks = is_depth_first ? moveaxis(unflatten(x, 1, {size, size, -1}), 3, 1)
                                     : unflatten(x, 1, {-1, size, size});
  return flatten(flatten(transpose(blocks, {0, 1, 4, 2, 5, 3}), 4, 5), 2, 3);
}

Node space_to_depth(Call& c) {
  const auto [size, is_depth_first] = Blocks(c);
  const Node cut = unflatten(unflatten(with_rank_in(c[0], 4, 4), 3, {-1, size}), 2, {-1, size});
  const Node blocks = transpose(cut, {0, 1, 3, 5, 2, 4});
  return flatten(is_depth_first ? moveaxis(blocks, 1, 3) : blocks, 1, 3);
}

}  // namespace

OpEntries shape_ops() {
  return {
      {"DepthToSpace", Effect::other, depth_to_space},
      {"Expand", Effect::moves, expanded},
      {"Flatten", Effect::reshapes, flattened},
      {"Identity", Effect::reshapes, [](Call& c) { return c[0]; }},
      {"Reshape", Effect::reshapes, reshaped},
      {"Shape", Effect::foldable, measured},
      {"Size", Effect::foldable, counted},
      {"SpaceToDepth", Effect::other, space_to_depth},
      {"Squeeze", Effect::reshapes, squeezed},
      {"Tile", Effect::moves, [](Call& c) { return tile(c[0], as_sizes(c.scalars(1))); }},
      {"Transpose", Effect::moves, transposed},
      {"Unsqueeze", Effect::reshapes, unsqueezed},
  };
}

}  // namespace weft::detail::onnx
