#pragma once

#include <weft/graph/compute_context.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/reductions.h>

namespace weft::detail {

/// An op that reduces its first input, by default with one reduce kernel.
class Reduction : public Op {
 public:
  Reduction(Reducer reducer, ReducedAxes axes, KeepDims keepdims)
      : reducer_(reducer), axes_(std::move(axes)), keepdims_(std::move(keepdims)) {}

  TensorType infer_shape(const ShapeContext& context) const override {
    return {axes_.reduced_shape(context, keepdims_), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const View result = context.reduce(reducer_, x.dims, x, *axes_.mask(context.types()));
    return context.map(*result.reshape(context.output_dims()));
  }

 protected:
  Reducer reducer() const { return reducer_; }
  const ReducedAxes& axes() const { return axes_; }

  /// A node with the shape of the output, made to broadcast against the input.
  Node spread(const GradientContext& context, const Node& reduced) const {
    return with_kept_axes(reduced, context.input(0), axes_.axes(context));
  }

 private:
  Reducer reducer_;
  ReducedAxes axes_;
  KeepDims keepdims_;
};

template <class ReductionOp, class... Settings>
Node make_reduction(Reducer reducer, const Node& x, const Axes& axes, const KeepDims& keepdims,
                    Settings... settings) {
  std::vector<Input> inputs{x};
  const ReducedAxes reduced(axes, inputs);
  return make_node(std::make_shared<ReductionOp>(reducer, reduced, keepdims, settings...), inputs);
}

inline Node as_accumulator(const Node& x) { return cast(x, accumulator_dtype(x.dtype())); }

/// The frame of every public reduction. `body` gets `x` as the dtype asked for, else as `otherwise`
/// if it is no float, and widened if that is a half type; its result is narrowed last.
template <class Body>
Node reduction(const char* function, const Operand& x, std::optional<DType> dtype,
               std::optional<DType> otherwise, const Body& body) {
  return call(function, x.location, [&] {
    const DType natural = is_float(x.dtype()) ? x.dtype() : otherwise.value_or(x.dtype());
    return in_arithmetic_dtype(cast(x, dtype.value_or(natural)), body);
  });
}

}  // namespace weft::detail
