#include <weft/graph/format.h>
#include <weft/graph/op_context.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/convolution.h>
#include <weft/ops/detail/convolution_kernels.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/offers.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/pad.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>
#include <weft/ops/transpose.h>

namespace weft {

using namespace detail;

namespace {

struct Geometry {
  Extents stride;
  Extents padding;
  Extents dilation;
  int64_t groups;
  DType given;  ///< That of the user's operands, which the op has widened.
  Extents output_padding = {};

  WindowAxis along(int axis, int64_t size) const {
    const WindowAxis window{size, stride[axis - 2], dilation[axis - 2], padding[axis - 2]};
    window.validate();
    return window;
  }

  Shape convolved(const Shape& x, const Shape& weight) const {
    require_groups(weight);
    if (!unify(x[1], weight[1] * groups)) {
      fail("the input {} has {} channels, but the weight {} with groups = {} takes {}", x, x[1],
           weight, groups, weight[1] * groups);
    }
    std::vector<Dim> dims{x[0], weight[0]};
    for (int axis = 2; axis < x.rank(); ++axis) {
      const Dim counts = along(axis, least_size(weight[axis])).count(x[axis]);
      dims.push_back(weight[axis].is_fixed() ? counts : Dim::dynamic(1, counts.max()));
    }
    return dims;
  }

  Shape spread(const Shape& x, const Shape& weight) const {
    require_groups(weight);
    if (!unify(x[1], weight[0])) {
      fail("the input {} has {} channels, but the weight {} takes {}", x, x[1], weight, weight[0]);
    }
    std::vector<Dim> dims{x[0], weight[1] * groups};
    for (int axis = 2; axis < x.rank(); ++axis) {
      const WindowAxis window = along(axis, least_size(weight[axis]));
      const int64_t extra = output_padding[axis - 2];
      if (extra < 0 || extra >= std::max(window.stride, window.dilation)) {
        fail("the output_padding {} must be at least 0, and below the stride or the dilation",
             extra);
      }
      const auto length = [&](int64_t count) {
        if (count > Dim::kUnbounded / 4 / window.stride) return Dim::kUnbounded;
        return count == 0 ? 0 : window.reach(count) - 2 * window.padding + extra;
      };
      const int64_t most = weight[axis].is_fixed() ? length(x[axis].max()) : Dim::kUnbounded;
      if (most < 1) fail("axis {} of {} gives no output with padding {}", axis, x, window.padding);
      dims.push_back(Dim::dynamic(std::max<int64_t>(length(x[axis].min()), 1), most));
    }
    return dims;
  }

 private:
  static int64_t least_size(const Dim& size) {
    return std::clamp<int64_t>(1, size.min(), size.max());
  }

  void require_groups(const Shape& weight) const {
    if (groups < 1 || (weight[0].is_fixed() && weight[0].value() % groups != 0)) {
      fail("groups = {} does not divide the first axis of the weight {}", groups, weight);
    }
  }
};

/// sum(conv(x, w) * y) is linear in each of x, w and y. This op is its gradient at one of them,
/// from the other two in that order, so the three cases are each other's derivatives.
class Convolution final : public DescribedOp {
 public:
  using Gives = library::Convolution::Gives;

  Convolution(Gives gives, Geometry geometry) : gives_(gives), geometry_(std::move(geometry)) {}

  std::string name() const override {
    return gives_ == Gives::y   ? "Conv"
           : gives_ == Gives::x ? "ConvTranspose"
                                : "ConvWeightGradient";
  }

  // In a gradient, a third input has the result's shape.
  TensorType infer_shape(const ShapeContext& context) const override {
    if (context.input_count() == 3) return {context.shape(2), context.dtype(0)};
    return {gives_ == Gives::y ? geometry_.convolved(context.shape(0), context.shape(1))
                               : geometry_.spread(context.shape(1), context.shape(0)),
            context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Extents& dims = context.output_dims();
    if (context.input(0).size() == 0 || context.input(1).size() == 0 || element_count(dims) == 0)
      return context.map(0);
    const std::optional<View> whole = by_a_library(context);
    View result = whole ? channels_first(*whole) : by_kernels(context);
    if (gives_ != Gives::w) return result;
    // In the weight's own order, or else an optimizer would turn its state back and forth too.
    return *context.reshape(result, {result.size()}).reshape(dims);
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    std::vector<Node> factors{context.input(0), context.input(1)};
    factors.insert(factors.begin() + static_cast<int>(gives_), context.grad());
    std::vector<Node> gradients;
    for (const Gives at : {Gives::x, Gives::w, Gives::y}) {
      if (at == gives_) continue;
      std::vector<Input> inputs(factors.begin(), factors.end());
      inputs.erase(inputs.begin() + static_cast<int>(at));
      inputs.emplace_back(factors[static_cast<int>(at)], Use::shape_only);
      gradients.push_back(make_node(std::make_shared<Convolution>(at, geometry_), inputs));
    }
    return gradients;
  }

  Description describe(const Node& node) const override {
    const std::vector<Node>& inputs = node.inputs();
    if (gives_ == Gives::w) return described::As{weight_gradient(inputs[0], inputs[1], inputs[2])};
    const bool is_transposed = gives_ == Gives::x;
    if (inputs.size() == 3) {
      return described::As{is_transposed ? input_gradient(inputs[0], inputs[1], inputs[2])
                                         : output_like(inputs[0], inputs[1], inputs[2])};
    }
    const auto& [stride, padding, dilation, groups, given, output_padding] = geometry_;
    return described::Convolution{inputs[is_transposed ? 1 : 0],
                                  inputs[is_transposed ? 0 : 1],
                                  is_transposed,
                                  stride,
                                  padding,
                                  dilation,
                                  groups,
                                  output_padding};
  }

 private:
  View by_kernels(ComputeContext& context) const {
    const View& a = context.input(0);
    const View& b = context.input(1);
    const Extents& dims = context.output_dims();
    const Extents& weight = gives_ == Gives::x ? a.dims : gives_ == Gives::y ? b.dims : dims;
    ConvolutionKernels kernels{context, {}, geometry_.groups};
    for (int axis = 2; axis < a.rank(); ++axis) {
      kernels.window.push_back(geometry_.along(axis, weight[axis]));
    }
    if (gives_ == Gives::y) return kernels.output(a, b, dims);
    if (gives_ == Gives::x) return kernels.input_gradient(b, a, dims);
    return kernels.weight_gradient(a, b, dims);
  }

  std::optional<View> by_a_library(ComputeContext& context) const {
    const library::Convolution call{gives_, geometry_.stride, geometry_.padding,
                                    geometry_.dilation};
    const View result = channels_last(View::contiguous(-1, geometry_.given, context.output_dims()));
    return first_taken(context, geometry_.given, [&](DType dtype) {
      const auto operand = [&](size_t index) {
        return channels_last(in_dtype(context, context.input(index), dtype));
      };
      return OpContext::of(context).offer({call, {operand(0), operand(1)}, {{result.dims, dtype}}});
    });
  }

  // The whole transposed convolution, cut to the lengths of `x`, which may go beyond it.
  Node input_gradient(const Node& weight, const Node& y, const Node& x) const {
    const Extents none(geometry_.stride.size());
    const Geometry whole{geometry_.stride, none, geometry_.dilation, geometry_.groups,
                         geometry_.given,  none};
    std::vector<PadWidth> widths(2);
    for (const int64_t stride : geometry_.stride) widths.push_back({0, stride - 1});
    Node result =
        pad(make_node(std::make_shared<Convolution>(Gives::x, whole), {weight, y}), widths);
    for (int axis = 2; const int64_t padding : geometry_.padding) {
      result = slice(result, axis, padding, dim(x, axis) + padding);
      ++axis;
    }
    return result;
  }

  // After an output padding, `x` has room for more windows than `y`.
  Node output_like(const Node& x, const Node& weight, const Node& y) const {
    Node result = make_node(std::make_shared<Convolution>(Gives::y, geometry_), {x, weight});
    for (int axis = 2; axis < y.shape().rank(); ++axis)
      result = slice(result, axis, 0, dim(y, axis));
    return result;
  }

  // A convolution of `x` with `y`, in which the batch and the channels change places.
  Node weight_gradient(const Node& x, const Node& y, const Node& weight) const {
    const Geometry exchanged{geometry_.dilation, geometry_.padding, geometry_.stride,
                             geometry_.groups, geometry_.given};
    const Node planes =
        flatten(swapaxes(unflatten(x, 1, {geometry_.groups, dim(weight, 1)}), 0, 2), 1, 2);
    Node result =
        make_node(std::make_shared<Convolution>(Gives::y, exchanged), {planes, swapaxes(y, 0, 1)});
    for (int axis = 2; axis < x.shape().rank(); ++axis)
      result = slice(result, axis, 0, dim(weight, axis));
    return swapaxes(result, 0, 1);
  }

  Gives gives_;
  Geometry geometry_;
};

template <class Options>
Node convolve(const char* function, const Operand& x, const Node& weight, const Options& options) {
  return call(function, x.location, [&] {
    constexpr bool kTransposed = requires { options.output_padding; };
    require_same_dtype(x.dtype(), weight.dtype());
    require_dtype(x.dtype(), DTypes::floats);
    Geometry geometry{listed(options.stride), listed(options.padding), listed(options.dilation),
                      options.groups, x.dtype()};
    if constexpr (kTransposed) geometry.output_padding = listed(options.output_padding);
    const auto spatial_axes = static_cast<int>(geometry.stride.size());
    const std::string axes = fmt::format("({} / groups, {})", kTransposed ? "in, out" : "out, in",
                                         names_of_lengths(spatial_axes));
    return in_arithmetic_dtype(as_images(x, spatial_axes), [&](const Node& wide) {
      const Node taps = cast(with_rank(weight, spatial_axes + 2, "the weight", axes), wide.dtype());
      using Gives = Convolution::Gives;
      return make_node(std::make_shared<Convolution>(kTransposed ? Gives::x : Gives::y, geometry),
                       {kTransposed ? taps : wide, kTransposed ? wide : taps});
    });
  });
}

}  // namespace

Node conv1d(const Operand& x, const Node& weight, const ConvOptions<int64_t>& options) {
  return convolve("conv1d", x, weight, options);
}

Node conv2d(const Operand& x, const Node& weight, const ConvOptions<Pair>& options) {
  return convolve("conv2d", x, weight, options);
}

Node conv3d(const Operand& x, const Node& weight, const ConvOptions<Triple>& options) {
  return convolve("conv3d", x, weight, options);
}

Node conv_transpose1d(const Operand& x, const Node& weight,
                      const ConvTransposeOptions<int64_t>& options) {
  return convolve("conv_transpose1d", x, weight, options);
}

Node conv_transpose2d(const Operand& x, const Node& weight,
                      const ConvTransposeOptions<Pair>& options) {
  return convolve("conv_transpose2d", x, weight, options);
}

Node conv_transpose3d(const Operand& x, const Node& weight,
                      const ConvTransposeOptions<Triple>& options) {
  return convolve("conv_transpose3d", x, weight, options);
}

}  // namespace weft
