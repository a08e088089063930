#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/index_checks.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/detail/selection.h>
#include <weft/ops/gather.h>

#include <utility>

namespace weft {

using namespace detail;

namespace {

class Gather final : public DescribedOp {
 public:
  explicit Gather(Selection selection) : selection_(selection) {}

  std::string name() const override { return "Gather"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {selection_.shape(context.shape(0), context.type(1)), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const auto [axis, dims, indices] = selection_.resolve(context, x.dims, context.input(1));
    return *context.gather(x.broadcast_to(dims), indices, axis).reshape(context.output_dims());
  }

  std::vector<Node> gradient(const GradientContext& context) const override;

  Description describe(const Node& /*node*/) const override {
    if (selection_.along_axis) return described::ByKernels{};
    return described::Gather{selection_.axis};
  }

 private:
  Selection selection_;
};

/// From updates, indices, and the shape of the zeros that they are added to.
class ScatterAdd final : public Op {
 public:
  explicit ScatterAdd(Selection selection) : selection_(selection) {}

  const Selection& selection() const { return selection_; }
  std::string name() const override { return "ScatterAdd"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_dtype(context.dtype(0), DTypes::numbers);
    const Shape picked = selection_.shape(context.shape(2), context.type(1));
    const std::optional<Shape> both = broadcast_shapes(picked, context.shape(0));
    if (!both || !unify(*both, picked)) {
      fail("the updates {} do not broadcast to {}", context.shape(0), picked);
    }
    return {context.shape(2), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Extents& result = context.output_dims();
    const auto [axis, dims, indices] = selection_.resolve(context, result, context.input(1));
    const DType wide = accumulator_dtype(context.output_dtype());
    const Extents picked = selection_.shape(result, context.types().type(1)).extents();
    const View updates = context.map(picked, Expr(context.input(0)).cast(wide));
    const std::optional<View> lazy = updates.reshape(indices.dims);

    const View sums = context.allocate(dims, wide);
    context.store(sums, 0, Write::replace);
    context.scatter(sums, indices, lazy ? *lazy : context.reshape(updates, indices.dims), axis,
                    Write::add);
    std::vector<bool> was_broadcast(dims.size());
    for (size_t i = 0; i < dims.size(); ++i) was_broadcast[i] = dims[i] != result[i];
    return context.map(context.reduce(Reducer::sum, dims, sums, was_broadcast));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node picked =
        make_node(std::make_shared<Gather>(selection_), {context.grad(), context.input(1)});
    return {sum_like(picked, context.input(0))};
  }

 private:
  Selection selection_;
};

Node scattered(Selection selection, const Node& updates, const Node& indices, const Node& like) {
  return make_node(std::make_shared<ScatterAdd>(selection),
                   {updates, indices, {like, Use::shape_only}});
}

std::vector<Node> Gather::gradient(const GradientContext& context) const {
  return {scattered(selection_, context.grad(), context.input(1), context.input(0))};
}

Node add_scattered(Selection selection, const Node& x, const Node& indices, const Node& updates) {
  require_same_dtype(x.dtype(), updates.dtype());
  return in_arithmetic_dtype(x, [&](const Node& wide) {
    return wide + scattered(selection, cast(updates, wide.dtype()), indices, x);
  });
}

/// From indices and the shape of what they write to: where each element of the result comes from,
/// if the updates stand behind the old elements.
class Sources final : public Op {
 public:
  explicit Sources(int64_t axis) : selection_{axis, true} {}

  std::string name() const override { return "Sources"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape& whole = context.shape(1);
    const Shape picked = selection_.shape(whole, context.type(0));
    if (!unify(with_length(picked, selection_.axis, Dim::dynamic()), whole))
      fail("the indices {} do not broadcast to {}", context.shape(0), whole);
    return {whole, DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const auto [axis, dims, indices] =
        selection_.resolve(context, context.output_dims(), context.input(0));
    const auto counted = [&context, along = axis](const Extents& shape) {
      Extents line(shape.size(), 1);
      line[along] = shape[along];
      return Expr(*context.iota(shape[along], DType::i64).reshape(line));
    };
    View sources = context.allocate(dims, DType::i64);
    context.store(sources, counted(dims), Write::replace);
    context.scatter(sources, indices, context.map(indices.dims, counted(indices.dims) + dims[axis]),
                    axis, Write::replace);
    return sources;
  }

 private:
  Selection selection_;
};

class OneHot final : public Op {
 public:
  OneHot(IntegerList classes, DType dtype) : classes_(std::move(classes)), dtype_(dtype) {}

  std::string name() const override { return "OneHot"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_indices(context.dtype(0), "labels");
    const Shape& shape = context.shape(0);
    if (!shape.has_rank()) return {shape, dtype_};
    return {with_axes_replaced(shape, shape.rank(), shape.rank(), classes_.shape(context).dims()),
            dtype_};
  }

  View compute(ComputeContext& context) const override {
    Extents column = context.output_dims();
    const int64_t classes = std::exchange(column.back(), 1);
    const View labels = checked_in_range(context, context.input(0), 0, classes, "label");
    // Comparing in i32 is twice as wide.
    const DType index = classes <= std::numeric_limits<int32_t>::max() ? DType::i32 : DType::i64;
    const View narrow = context.map(column, Expr(*labels.reshape(column)).cast(index));
    return context.map(Expr(narrow) == context.iota(classes, index));
  }

 private:
  IntegerList classes_;
  DType dtype_;
};

}  // namespace

const Selection* detail::scatter_selection(const Node& node) {
  const auto* op = dynamic_cast<const ScatterAdd*>(&node.op());
  return op != nullptr ? &op->selection() : nullptr;
}

Node gather(const Operand& x, const Node& indices, int64_t axis) {
  return call("gather", x.location, [&] {
    return make_node(std::make_shared<Gather>(Selection{axis, false}), {x, indices});
  });
}

Node embedding(const Operand& indices, const Node& table) {
  return call("embedding", indices.location, [&] {
    return make_node(std::make_shared<Gather>(Selection{0, false, false}),
                     {with_rank(table, 2, "the table", "(entries, width)"), indices});
  });
}

Node take_along_axis(const Operand& x, const Node& indices, int64_t axis) {
  return call("take_along_axis", x.location, [&] {
    return make_node(std::make_shared<Gather>(Selection{axis, true}), {x, indices});
  });
}

Node scatter_add(const Operand& x, const Node& indices, const Node& updates, int64_t axis) {
  return call("scatter_add", x.location, [&] {
    return add_scattered({axis, false}, x, indices, updates);
  });
}

Node scatter_add_along_axis(const Operand& x, const Node& indices, const Node& updates,
                            int64_t axis) {
  return call("scatter_add_along_axis", x.location, [&] {
    return add_scattered({axis, true}, x, indices, updates);
  });
}

Node put_along_axis(const Operand& x, const Node& indices, const Node& updates, int64_t axis) {
  return call("put_along_axis", x.location, [&] {
    const Node sources =
        make_node(std::make_shared<Sources>(axis), {indices, {x, Use::shape_only}});
    const Node all_updates = broadcast_like(updates, take_along_axis(x, indices, axis));
    return take_along_axis(concat({x, all_updates}, axis), sources, axis);
  });
}

Node one_hot(const Operand& labels, const Size& classes, const OneHotOptions& options) {
  return call("one_hot", labels.location, [&] {
    std::vector<Input> inputs{labels};
    const IntegerList list(to_node(classes), inputs);
    return make_node(std::make_shared<OneHot>(list, options.dtype), inputs);
  });
}

}  // namespace weft
