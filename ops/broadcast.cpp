#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/ops/broadcast.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>

#include <numeric>

namespace weft {

using namespace detail;

namespace {

// `small` with an axis of length 1 wherever `large` has one that it lacks. Throws if it cannot be
// broadcast to `large`.
Shape aligned(const Shape& small, const Shape& large, Extents add_axes) {
  const bool is_listed = !add_axes.empty();
  if (!is_listed) {
    add_axes.resize(std::max(large.rank() - small.rank(), 0));
    std::iota(add_axes.begin(), add_axes.end(), 0);
  }
  Shape result = with_new_axes(small, add_axes);
  bool fits = result.rank() == large.rank();
  for (int axis = 0; fits && axis < large.rank(); ++axis) {
    fits = result[axis].contains(1) || unify(result[axis], large[axis]);
  }
  if (!fits) {
    fail("{} does not broadcast to {}{}", small, large,
         is_listed ? fmt::format(" with add_axes {{{}}}", fmt::join(add_axes, ", ")) : "");
  }
  return result;
}

Shape shape_of_second(const ShapeContext& context) { return context.shape(1); }

template <class Adjoint>
Node adjoint(const GradientContext& context, const Extents& add_axes) {
  return make_node(std::make_shared<Adjoint>(shape_of_second, add_axes),
                   {context.grad(), {context.input(0), Use::shape_only}});
}

class BroadcastShape final : public DescribedOp {
 public:
  BroadcastShape(ShapeRule target, Extents add_axes)
      : target_(std::move(target)), add_axes_(std::move(add_axes)) {}

  std::string name() const override { return "BroadcastShape"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape target = target_(context);
    if (target.has_rank() && context.shape(0).has_rank())
      aligned(context.shape(0), target, add_axes_);
    return {target, context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const Extents& dims = context.output_dims();
    return x.reshape(aligned(x.dims, dims, add_axes_).extents())->broadcast_to(dims);
  }

  std::vector<Node> gradient(const GradientContext& context) const override;

  Description describe(const Node& /*node*/) const override {
    return described::Broadcast{target_, add_axes_};
  }

 private:
  ShapeRule target_;
  Extents add_axes_;
};

/// The ReduceSum whose axes follow from the shape of its result.
class ReduceSumToShape final : public DescribedOp {
 public:
  ReduceSumToShape(ShapeRule target, Extents add_axes)
      : target_(std::move(target)), add_axes_(std::move(add_axes)) {}

  std::string name() const override { return "ReduceSum"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape target = target_(context);
    if (target.has_rank() && context.shape(0).has_rank())
      aligned(target, context.shape(0), add_axes_);
    return {target, is_float(context.dtype(0)) ? context.dtype(0) : DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const Extents kept = aligned(context.output_dims(), x.dims, add_axes_).extents();
    std::vector<bool> axes(x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) axes[axis] = kept[axis] != x.dims[axis];
    const View sum = kept == x.dims ? x : context.reduce(Reducer::sum, x.dims, x, axes);
    return context.map(*sum.reshape(context.output_dims()));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {adjoint<BroadcastShape>(context, add_axes_)};
  }

  Description describe(const Node& /*node*/) const override {
    return described::SumToShape{{target_, add_axes_}};
  }

 private:
  ShapeRule target_;
  Extents add_axes_;
};

std::vector<Node> BroadcastShape::gradient(const GradientContext& context) const {
  return {adjoint<ReduceSumToShape>(context, add_axes_)};
}

template <class ToShape>
Node to_shape(const Node& x, const Sizes& shape, const Extents& add_axes) {
  std::vector<Input> inputs{x};
  const IntegerList list(shape, inputs);
  const auto rule = [list](const ShapeContext& context) { return list.shape(context); };
  return make_node(std::make_shared<ToShape>(rule, add_axes), inputs);
}

// A shape made of `dims_for(repeat, length)` for each axis of a tiling of `x`, the second input.
template <class DimsFor>
ShapeRule tiling_rule(const IntegerList& repeats, DimsFor dims_for) {
  return [repeats, dims_for](const ShapeContext& context) -> Shape {
    const Shape counts = repeats.shape(context);
    const Shape& shape = context.shape(1);
    if (!counts.has_rank() || !shape.has_rank()) return Shape::unknown_rank();
    std::vector<Dim> dims;
    for (int axis = -std::max(counts.rank(), shape.rank()); axis < 0; ++axis) {
      const auto at = [&](const Shape& sizes) { return -axis <= sizes.rank() ? sizes[axis] : 1; };
      for (const Dim& part : dims_for(at(counts), at(shape))) dims.push_back(part);
    }
    return dims;
  };
}

}  // namespace

Node detail::broadcast_like(const Node& x, const Node& like) {
  return make_node(std::make_shared<BroadcastShape>(shape_of_second, Extents{}),
                   {x, {like, Use::shape_only}});
}

Node detail::sum_like(const Node& gradient, const Node& input) {
  if (input.shape().is_fixed() && gradient.shape() == input.shape()) return gradient;
  return make_node(std::make_shared<ReduceSumToShape>(shape_of_second, Extents{}),
                   {gradient, {input, Use::shape_only}});
}

Node broadcast_shape(const Operand& x, const Sizes& shape, const std::vector<int64_t>& add_axes) {
  return call("broadcast_shape", x.location,
              [&] { return to_shape<BroadcastShape>(x, shape, add_axes); });
}

Node sum_to_shape(const Operand& x, const Sizes& shape) {
  return call("sum_to_shape", x.location, [&] { return to_shape<ReduceSumToShape>(x, shape, {}); });
}

// Each axis gets a new one before it, which is broadcast to the repeats and then joined with it.
Node tile(const Operand& x, const Sizes& repeats) {
  return call("tile", x.location, [&] {
    using Dims = std::vector<Dim>;
    std::vector<Input> inputs{x, {x, Use::shape_only}};
    const IntegerList list(repeats, inputs);
    inputs[0] = reshape_by(inputs, tiling_rule(list, [](Dim, Dim n) { return Dims{1, n}; }));
    const ShapeRule repeated = tiling_rule(list, [](Dim count, Dim n) { return Dims{count, n}; });
    inputs[0] = make_node(std::make_shared<BroadcastShape>(repeated, Extents{}), inputs);
    return reshape_by(inputs, tiling_rule(list, [](Dim count, Dim n) { return Dims{count * n}; }));
  });
}

}  // namespace weft
