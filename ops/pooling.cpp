#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/window_sum.h>
#include <weft/ops/pooling.h>

#include <bit>
#include <cmath>

namespace weft {

using namespace detail;

namespace {

/// From the images and their pooled maxima, the number of the first tap that holds each.
class FirstMaximum final : public WindowOp {
 public:
  using WindowOp::WindowOp;

  std::string name() const override { return "FirstMaximum"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(1), tap_dtype()};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    // The padding must not win a window whose elements are all -inf.
    Extents plane = x.dims;
    plane[0] = plane[1] = 1;
    const View is_inside = windows(context, context.map(plane, true), false);
    const View numbers = tap_numbers(context);
    const auto number_if_maximum = [none = numbers.size()](const std::vector<View>& operands) {
      const Expr value = operands[0];
      return where(value == operands[1] || value != value,
                   where(Expr(operands[3]), operands[2], none), none);
    };
    return pool(context, Reducer::min,
                {windows(context, x, -INFINITY), per_window(context.input(1)), numbers, is_inside},
                number_if_maximum);
  }
};

class MaxPool final : public WindowOp {
 public:
  using WindowOp::WindowOp;

  std::string name() const override { return "MaxPool"; }

  View compute(ComputeContext& context) const override {
    return pool(context, Reducer::max, {windows(context, context.input(0), -INFINITY)},
                [](const std::vector<View>& operands) { return Expr(operands[0]); });
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node chosen =
        make_node(std::make_shared<FirstMaximum>(window()), {context.input(0), context.output()});
    return {window_spread(context.grad(), context.input(0), window(), chosen)};
  }

  Description describe(const Node& /*node*/) const override {
    return described::Pool{window(), false};
  }
};

/// The number of elements that each window is the average of.
class WindowCount final : public WindowOp {
 public:
  WindowCount(Window window, bool with_padding)
      : WindowOp(std::move(window)), with_padding_(with_padding) {}

  bool counts_padding() const { return with_padding_; }
  std::string name() const override { return "WindowCount"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {with_axes_replaced(WindowOp::infer_shape(context).shape, 0, 2, {}), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Extents& dims = context.output_dims();
    Expr count(1, DType::i64);
    for (int i = 0; i < std::ssize(dims); ++i) {
      const WindowAxis& along = window()[i];
      const int64_t margin = with_padding_ ? along.padding : 0;
      Extents line(dims.size(), 1);
      line[i] = dims[i];
      const Expr start =
          Expr(*context.iota(dims[i], DType::i64).reshape(line)) * along.stride - along.padding;
      const int64_t end = context.types().shape(0)[i + 2].value() + margin;
      count = count * (minimum(start + along.size, end) - maximum(start, -margin));
    }
    return context.map(count);
  }

 private:
  bool with_padding_;
};

/// From the images and their `WindowCount`.
class WindowMean final : public WindowOp {
 public:
  using WindowOp::WindowOp;

  std::string name() const override { return "WindowMean"; }

  View compute(ComputeContext& context) const override {
    const View taps = windows(context, context.input(0), 0);
    const auto reduced = [&](Reducer reducer, double scale) -> Expr {
      return pool(context, reducer, {taps},
                  [scale](const std::vector<View>& tap) { return Expr(tap[0]) * scale; });
    };
    const Expr count = context.input(1);
    if (tap_count() > kMostUnrolledTaps)
      return context.map(reduced(Reducer::mean, 1) * (tap_count() / count));
    // Scaled terms cannot overflow their sum, but tiny ones vanish, so they are only the fallback.
    // A power of two changes no digit.
    const double scale = 1 / static_cast<double>(std::bit_ceil<uint64_t>(tap_count()));
    const Expr sum = reduced(Reducer::sum, 1);
    return context.map(
        where(abs(sum) < INFINITY, sum / count, reduced(Reducer::sum, scale) / (count * scale)));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {window_spread(context.grad() / context.input(1), context.input(0), window())};
  }

  Description describe(const Node& node) const override {
    const auto* count = dynamic_cast<const WindowCount*>(&node.inputs()[1].op());
    if (count == nullptr) return described::ByKernels{};
    return described::Pool{window(), true, count->counts_padding()};
  }

 private:
  int64_t tap_count() const {
    int64_t taps = 1;
    for (const WindowAxis& along : window()) taps *= along.size;
    return taps;
  }
};

WindowAxis pool_axis(int64_t size, int64_t stride, int64_t padding, int64_t dilation,
                     bool ceil_mode) {
  const WindowAxis along{size, stride == 0 ? size : stride, dilation, padding, ceil_mode};
  along.validate();
  if (2 * padding > size) fail("the padding {} is more than half the window's {}", padding, size);
  return along;
}

Window pool_window(int64_t size, const MaxPoolOptions<int64_t>& options) {
  return {pool_axis(size, options.stride, options.padding, options.dilation, options.ceil_mode)};
}

Window pool_window(const Pair& size, const MaxPoolOptions<Pair>& options) {
  const auto& [stride, padding, dilation, ceil_mode] = options;
  return {pool_axis(size.height, stride.height, padding.height, dilation.height, ceil_mode),
          pool_axis(size.width, stride.width, padding.width, dilation.width, ceil_mode)};
}

Node float_images(const Node& x, const Window& window) {
  require_dtype(x.dtype(), DTypes::floats);
  return as_images(x, static_cast<int>(window.size()));
}

template <class Setting>
Node max_pool(const char* function, const Operand& x, const Setting& size,
              const MaxPoolOptions<Setting>& options) {
  return call(function, x.location, [&] {
    const Window window = pool_window(size, options);
    return make_node(std::make_shared<MaxPool>(window), {float_images(x, window)});
  });
}

template <class Setting>
Node avg_pool(const char* function, const Operand& x, const Setting& size,
              const AvgPoolOptions<Setting>& options) {
  return call(function, x.location, [&] {
    const Window window =
        pool_window(size, {options.stride, options.padding, 1, options.ceil_mode});
    return in_arithmetic_dtype(float_images(x, window), [&](const Node& wide) {
      const auto count = std::make_shared<WindowCount>(window, options.count_include_pad);
      return make_node(std::make_shared<WindowMean>(window),
                       {wide, make_node(count, {{wide, Use::shape_only}})});
    });
  });
}

}  // namespace

Node max_pool1d(const Operand& x, int64_t size, const MaxPoolOptions<int64_t>& options) {
  return max_pool("max_pool1d", x, size, options);
}

Node max_pool2d(const Operand& x, const Pair& size, const MaxPoolOptions<Pair>& options) {
  return max_pool("max_pool2d", x, size, options);
}

Node avg_pool1d(const Operand& x, int64_t size, const AvgPoolOptions<int64_t>& options) {
  return avg_pool("avg_pool1d", x, size, options);
}

Node avg_pool2d(const Operand& x, const Pair& size, const AvgPoolOptions<Pair>& options) {
  return avg_pool("avg_pool2d", x, size, options);
}

}  // namespace weft
