#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduction_op.h>
#include <weft/ops/logic.h>

namespace weft {

using namespace detail;

namespace {

void require_elements(const ReducedAxes& axes, const ShapeContext& context, const char* remedy) {
  const std::vector<bool> mask = axes.mask(context).value_or(std::vector<bool>{});
  for (int axis = 0; axis < std::ssize(mask); ++axis) {
    if (mask[axis] && context.shape(0)[axis] == 0) {
      fail("axis {} of {} is empty, so it has no extreme{}", axis, context.shape(0), remedy);
    }
  }
}

class ReduceExtreme final : public Reduction {
 public:
  ReduceExtreme(Reducer reducer, ReducedAxes axes, KeepDims keepdims, bool may_be_empty)
      : Reduction(reducer, std::move(axes), std::move(keepdims)), may_be_empty_(may_be_empty) {}

  std::string name() const override {
    return reducer() == Reducer::max ? "ReduceMax" : "ReduceMin";
  }

  TensorType infer_shape(const ShapeContext& context) const override {
    if (!may_be_empty_) require_elements(axes(), context, "; give `initial`");
    return Reduction::infer_shape(context);
  }

  Nodes gradient(const GradientContext& context) const override {
    const Node& x = context.input(0);
    const Node is_extreme = x == spread(context, context.output()) || isnan(x);
    const Node ties =
        reduce_sum(cast(is_extreme, x.dtype()), axes().axes(context), {.keepdims = true});
    return {where(is_extreme, spread(context, context.grad()) / ties, 0)};
  }

 private:
  bool may_be_empty_;
};

/// The extreme, and then the least position that holds it.
class ArgExtreme final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return reducer() == Reducer::max ? "ArgMax" : "ArgMin"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_elements(axes(), context, "");
    return {Reduction::infer_shape(context).shape, DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const std::vector<bool> mask = *axes().mask(context.types());
    Extents reduced = x.dims;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!mask[axis]) reduced[axis] = 1;
    }
    const int64_t count = element_count(reduced);
    const DType index = count <= std::numeric_limits<int32_t>::max() ? DType::i32 : DType::i64;
    const Expr position = *context.iota(count, index).reshape(reduced);
    const Expr value = x;
    const Expr is_extreme = value == context.reduce(reducer(), x.dims, x, mask) || value != value;
    const View first =
        context.reduce(Reducer::min, x.dims, where(is_extreme, position, count), mask);
    return context.map(*first.reshape(context.output_dims()));
  }
};

Node extreme(Reducer reducer, const Node& x, const Axes& axes, const ReduceOptions& options,
             bool may_be_empty) {
  Node result = make_reduction<ReduceExtreme>(reducer, x, axes, options.keepdims,
                                              may_be_empty || options.initial.has_value());
  if (!options.initial) return result;
  const Number initial =
      x.dtype() == DType::boolean ? options.initial->as<bool>() : *options.initial;
  return reducer == Reducer::max ? maximum(result, initial) : minimum(result, initial);
}

Node reduce_extreme(const char* function, Reducer reducer, const Operand& x, const Axes& axes,
                    const ReduceOptions& options) {
  return reduction(function, x, options.dtype, {},
                   [&](const Node& wide) { return extreme(reducer, wide, axes, options, false); });
}

Node reduce_truth(const char* function, Reducer reducer, const Operand& x, const Axes& axes,
                  const ReduceOptions& options) {
  return call(function, x.location, [&] {
    return cast(extreme(reducer, cast(x, DType::boolean), axes, options, true),
                options.dtype.value_or(DType::boolean));
  });
}

}  // namespace

Node reduce_max(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return reduce_extreme("reduce_max", Reducer::max, x, axes, options);
}

Node reduce_min(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return reduce_extreme("reduce_min", Reducer::min, x, axes, options);
}

Node reduce_any(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return reduce_truth("reduce_any", Reducer::max, x, axes, options);
}

Node reduce_all(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return reduce_truth("reduce_all", Reducer::min, x, axes, options);
}

Node argmax(const Operand& x, const Axes& axes, const ArgOptions& options) {
  return call("argmax", x.location,
              [&] { return make_reduction<ArgExtreme>(Reducer::max, x, axes, options.keepdims); });
}

Node argmin(const Operand& x, const Axes& axes, const ArgOptions& options) {
  return call("argmin", x.location,
              [&] { return make_reduction<ArgExtreme>(Reducer::min, x, axes, options.keepdims); });
}

}  // namespace weft
