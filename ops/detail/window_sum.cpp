#include <weft/graph/memory.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/window_rounds.h>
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
  return context.map(channels_first(*pooled.reshape(dims)));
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

namespace {

// Both ops take the chosen taps, if any, as their last input.
Node chosen_of(const GradientContext& context) {
  const Node& last = context.output().inputs().back();
  return is_integer(last.dtype()) ? last : Node();
}

// The value alone, or where the second operand, the chosen tap, is the third.
Expr if_chosen(const std::vector<View>& operands) {
  return operands.size() == 1 ? operands[0]
                              : where(Expr(operands[1]) == operands[2], operands[0], 0);
}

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

class WindowSpread final : public WindowOp {
 public:
  using WindowOp::WindowOp;

  std::string name() const override { return "WindowSpread"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(1), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& sums = context.input(0);
    std::vector<View> operands{per_window(sums)};
    if (context.types().input_count() == 3) {
      operands.insert(operands.end(), {per_window(context.input(2)), tap_numbers(context)});
    }
    const Extents counts = lengths_of(channels_last(sums));
    const View wanted = channels_last(View::contiguous(-1, sums.dtype, context.output_dims()));
    Extents dims = wanted.dims;
    bool tiles = true;
    for (size_t i = 0; i < counts.size(); ++i) {
      const WindowAxis& along = window()[i];
      dims[i + 1] = std::max(along.reach(counts[i]), along.padding + dims[i + 1]);
      tiles = tiles && along.dilation == 1 && (along.stride == along.size || counts[i] == 1) &&
              dims[i + 1] == along.reach(counts[i]);
    }
    const Extents all = slide(wanted, window(), counts).dims;
    for (View& operand : operands) operand = operand.broadcast_to(all);
    View padded =
        tiles ? side_by_side(context, operands, dims) : added_up(context, operands, dims, counts);
    for (int axis = 1; axis <= std::ssize(counts); ++axis) {
      padded = padded.slice(axis, window()[axis - 1].padding, wanted.dims[axis]);
    }
    return context.map(channels_first(padded));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {window_sum(context.grad(), window(), chosen_of(context))};
  }

 private:
  // Windows that tile the image give each element one value, so this is a map that can be fused.
  View side_by_side(ComputeContext& context, std::vector<View> operands,
                    const Extents& dims) const {
    const auto spatial_axes = static_cast<int>(window().size());
    for (View& operand : operands) {
      for (int i = 0; i < spatial_axes; ++i) {
        operand = operand.move_axis(1 + spatial_axes + i, 2 + 2 * i);
      }
    }
    return context.reshape(context.map(operands[0].dims, if_chosen(operands)), dims);
  }

  View added_up(ComputeContext& context, const std::vector<View>& operands, const Extents& dims,
                const Extents& counts) const {
    const auto spatial_axes = static_cast<int>(window().size());
    View padded = context.allocate(dims, arithmetic_dtype(operands[0].dtype));
    context.store(padded, 0, Write::replace);
    const WindowRounds rounds(window(), counts);
    for (int64_t round = 0; round < rounds.count(); ++round) {
      std::vector<View> views = operands;
      views.push_back(slide(padded, window(), counts));
      for (View& view : views) {
        view = rounds.taps_in(round, rounds.windows_in(round, view, 1), 1 + spatial_axes);
      }
      context.store(views.back(), if_chosen({views.begin(), views.end() - 1}), Write::add);
    }
    return padded;
  }
};

}  // namespace

Node window_sum(const Node& x, const Window& window, const Node& chosen) {
  std::vector<Input> inputs{x};
  if (chosen.has_value()) inputs.emplace_back(chosen);
  return make_node(std::make_shared<WindowSum>(window), inputs);
}

Node window_spread(const Node& sums, const Node& like, const Window& window, const Node& chosen) {
  std::vector<Input> inputs{sums, {like, Use::shape_only}};
  if (chosen.has_value()) inputs.emplace_back(chosen);
  return make_node(std::make_shared<WindowSpread>(window), inputs);
}

}  // namespace weft::detail
