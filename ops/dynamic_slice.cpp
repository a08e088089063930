#include <weft/graph/term.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/index_checks.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/dynamic_slice.h>
#include <weft/ops/gather.h>
#include <weft/ops/sizes.h>

namespace weft {

using namespace detail;

namespace {

/// The indices of the slice, from its start and from the lengths of the axis and the slice.
class SlicePositions final : public Op {
 public:
  explicit SlicePositions(IntegerList lengths) : lengths_(std::move(lengths)) {}

  std::string name() const override { return "SlicePositions"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_indices(context.dtype(0), "starts");
    if (!context.shape(0).contains({}))
      fail("the start must be a scalar, not {}", context.shape(0));
    const Shape lengths = lengths_.shape(context);
    if (lengths[1].min() > lengths[0].max()) {
      fail("a slice of {} does not fit an axis of {}", lengths[1], lengths[0]);
    }
    return {{lengths[1]}, DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const Extents lengths = *lengths_.exact(context.types());
    const View start =
        checked_in_range(context, context.input(0), 0, lengths[0] - lengths[1] + 1, "start");
    return context.map(Expr(start) + context.iota(lengths[1], DType::i64));
  }

 private:
  IntegerList lengths_;
};

Node positions(const Node& x, int64_t axis, const Node& start, const Size& length) {
  std::vector<Input> inputs{start};
  const IntegerList lengths({dim(x, axis), to_node(length)}, inputs);
  return make_node(std::make_shared<SlicePositions>(lengths), inputs);
}

/// From the whole, the update and its positions.
class UpdateSlice final : public Op {
 public:
  explicit UpdateSlice(int64_t axis) : axis_(axis) {}

  std::string name() const override { return "UpdateSlice"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_same_dtype(context.dtype(0), context.dtype(1));
    if (!unify(with_length(context.shape(0), axis_, Dim::dynamic()), context.shape(1))) {
      fail("the update {} differs from {} in more than axis {}", context.shape(1), context.shape(0),
           axis_);
    }
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& update = context.input(1);
    const int axis = normalize_axis(axis_, update.dims);
    Extents line(update.rank(), 1);
    line[axis] = update.dims[axis];
    View whole = context.allocate(context.output_dims(), update.dtype);
    context.store(whole, context.input(0), Write::replace);
    context.scatter(whole, context.input(2).reshape(line)->broadcast_to(update.dims), update, axis,
                    Write::replace);
    return whole;
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node& at = context.input(2);
    return {make_node(std::make_shared<UpdateSlice>(axis_),
                      {context.grad(), zeros_like(context.input(1)), at}),
            gather(context.grad(), at, axis_)};
  }

 private:
  int64_t axis_;
};

}  // namespace

Node dynamic_slice(const Operand& x, int64_t axis, const Node& start, const Size& length) {
  return call("dynamic_slice", x.location,
              [&] { return gather(x, positions(x, axis, start, length), axis); });
}

Node dynamic_update_slice(const Operand& x, const Node& update, int64_t axis, const Node& start) {
  return call("dynamic_update_slice", x.location, [&] {
    return make_node(std::make_shared<UpdateSlice>(axis),
                     {x, update, positions(x, axis, start, dim(update, axis))});
  });
}

}  // namespace weft
