#include <weft/graph/memory.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/offers.h>
#include <weft/ops/detail/window_sum.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {

TensorType WindowOp::infer_shape(const ShapeContext& context) const {
  std::vector<Dim> dims = context.shape(0).dims();
  for (size_t i = 0; i < window_.size(); ++i) dims[i + 2] = window_[i].count(dims[i + 2]);
  return {dims, context.dtype(0)};
}

View WindowOp::windows(ComputeContext& context, const View& images, Number fill) const {
  const Extents& dims = context.output_dims();
  return windows_of(context, channels_last(images), window_, {dims.begin() + 2, dims.end()}, fill);
}

View WindowOp::pool(ComputeContext& context, Reducer reducer, const std::vector<View>& operands,
                    const TapTerm& term) const {
  const View pooled =
      reduce_windows(context, reducer, static_cast<int>(window_.size()), operands, term);
  Extents dims = pooled.dims;
  dims.erase(dims.end() - 1 - std::ssize(window_), dims.end() - 1);
  return as_result(context, *pooled.reshape(dims));
}

View WindowOp::per_window(const View& pooled) const {
  const View last = channels_last(pooled);
  Extents dims = last.dims;
  dims.insert(dims.end() - 1, window_.size(), 1);
  return *last.reshape(dims);
}

View WindowOp::tap_numbers(ComputeContext& context) const {
  Extents dims;
  for (const WindowAxis& along : window_) dims.push_back(along.size);
  dims.push_back(1);
  Extents numbers(element_count(dims));
  std::iota(numbers.begin(), numbers.end(), 0);
  return context.constant(Tensor::of(dims, numbers).astype(tap_dtype()));
}

DType WindowOp::tap_dtype() const {
  int64_t taps = 1;
  for (const WindowAxis& along : window_) taps *= along.size;
  return taps <= std::numeric_limits<uint8_t>::max() ? DType::u8 : DType::i64;
}

View WindowOp::as_result(ComputeContext& context, const View& images) {
  return channels_first(in_dtype(context, images, context.output_dtype()));
}

Node WindowOp::chosen_of(const GradientContext& context) {
  const Node& last = context.output().inputs().back();
  return is_integer(last.dtype()) ? last : Node();
}

Expr WindowOp::if_chosen(const std::vector<View>& operands) {
  return operands.size() == 1 ? operands[0]
                              : where(Expr(operands[1]) == operands[2], operands[0], 0);
}

namespace {

class WindowSum final : public WindowOp {
 public:
  using WindowOp::WindowOp;

  std::string name() const override { return "WindowSum"; }

  View compute(ComputeContext& context) const override {
    std::vector<View> operands{windows(context, context.input(0), 0)};
    if (context.types().input_count() == 2) {
      operands.insert(operands.end(), {per_window(context.input(1)), tap_numbers(context)});
    }
    return pool(context, Reducer::sum, operands, if_chosen);
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {window_spread(context.grad(), context.input(0), window(), chosen_of(context))};
  }
};

}  // namespace

Node window_sum(const Node& x, const Window& window, const Node& chosen) {
  std::vector<Input> inputs{x};
  if (chosen.has_value()) inputs.emplace_back(chosen);
  return make_node(std::make_shared<WindowSum>(window), inputs);
}

}  // namespace weft::detail
