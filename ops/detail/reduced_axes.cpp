#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/reshape_op.h>

#include <algorithm>

namespace weft::detail {
namespace {

std::vector<bool> flag_per_axis(const KeepDims& keepdims, int64_t count) {
  const auto* each = std::get_if<std::vector<bool>>(&keepdims.value);
  if (each == nullptr) return std::vector<bool>(count, std::get<bool>(keepdims.value));
  if (std::ssize(*each) != count) fail("keepdims has {} flags for {} axes", each->size(), count);
  return *each;
}

// `dropped` axes go, but which is unknown, so each position may get any of the next few. With
// `some_stay`, any may also be a reduced one of length 1.
Shape blurred(const Shape& shape, int64_t dropped, bool some_stay) {
  std::vector<Dim> dims;
  for (int64_t axis = 0; axis + dropped < shape.rank(); ++axis) {
    Dim length = some_stay ? Dim(1) : shape[axis];
    for (int64_t from = axis; from <= axis + dropped; ++from) length = hull(length, shape[from]);
    dims.push_back(length);
  }
  return dims;
}

class ReducedCount final : public Op {
 public:
  explicit ReducedCount(ReducedAxes axes) : axes_(std::move(axes)) {}

  std::string name() const override { return "ReducedCount"; }

  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    return {{}, DType::f64};
  }

  View compute(ComputeContext& context) const override {
    const std::vector<bool> mask = *axes_.mask(context.types());
    int64_t count = 1;
    for (int axis = 0; axis < std::ssize(mask); ++axis) {
      if (mask[axis]) count *= context.types().shape(0)[axis].value();
    }
    return context.map(count);
  }

 private:
  ReducedAxes axes_;
};

}  // namespace

std::optional<Extents> ReducedAxes::positions(const ShapeContext& context, size_t input) const {
  const Shape& shape = context.shape(input);
  std::optional<Extents> axes = listed_.exact(context);
  if (!axes || !shape.has_rank()) return std::nullopt;
  const std::vector<bool> is_listed = axis_mask(*axes, shape);
  for (int64_t& axis : *axes) axis = normalize_axis(axis, shape);
  if (!is_complement_) return axes;
  axes->clear();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!is_listed[axis]) axes->push_back(axis);
  }
  return axes;
}

std::optional<std::vector<bool>> ReducedAxes::mask(const ShapeContext& context) const {
  const std::optional<Extents> axes = positions(context, 0);
  if (!axes) return std::nullopt;
  return axis_mask(*axes, context.shape(0));
}

std::optional<int> ReducedAxes::only_axis(const Node& node) const {
  std::vector<const TensorType*> types;
  for (const Node& input : node.inputs()) types.push_back(&type_of(input));
  const std::optional<Extents> axes = positions(ShapeContext(types), 0);
  return axes && axes->size() == 1 ? std::optional<int>(axes->front()) : std::nullopt;
}

Shape ReducedAxes::reduced_shape(const ShapeContext& context, const KeepDims& keepdims,
                                 size_t input) const {
  const Shape& shape = context.shape(input);
  if (const std::optional<Extents> axes = positions(context, input)) {
    const std::vector<bool> stays = flag_per_axis(keepdims, std::ssize(*axes));
    std::vector<Dim> dims;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const auto listed = std::ranges::find(*axes, axis);
      if (listed == axes->end()) {
        dims.push_back(shape[axis]);
      } else if (stays[listed - axes->begin()]) {
        dims.emplace_back(1);
      }
    }
    return dims;
  }
  const std::optional<std::vector<Interval>> listed = listed_.bounds(context);
  const bool* all_stay = std::get_if<bool>(&keepdims.value);
  if (!shape.has_rank()) {
    const bool only_listed_stay = listed && is_complement_ && all_stay != nullptr && !*all_stay;
    return only_listed_stay ? Shape(std::vector(listed->size(), Dim::dynamic())) : shape;
  }
  if (!listed)
    return all_stay != nullptr && *all_stay ? blurred(shape, 0, true) : Shape::unknown_rank();
  if (std::ssize(*listed) > shape.rank()) fail("{} axes were given for {}", listed->size(), shape);
  const std::vector<bool> stays = flag_per_axis(
      keepdims, is_complement_ ? shape.rank() - std::ssize(*listed) : std::ssize(*listed));
  return blurred(shape, std::ranges::count(stays, false), std::ranges::count(stays, true) > 0);
}

Node reduced_count(const Node& x, const Axes& axes) {
  std::vector<Input> inputs{{x, Use::shape_only}};
  const ReducedAxes reduced(axes, inputs);
  return make_node(std::make_shared<ReducedCount>(reduced), inputs);
}

Node with_kept_axes(const Node& reduced, const Node& x, const Axes& axes) {
  std::vector<Input> inputs{reduced, {x, Use::shape_only}};
  const ReducedAxes along(axes, inputs);
  return reshape_by(inputs, [along](const ShapeContext& context) {
    return along.reduced_shape(context, true, 1);
  });
}

}  // namespace weft::detail
