#include <weft/graph/format.h>
#include <weft/nn/conv.h>
#include <weft/nn/parameters.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/window.h>
#include <weft/ops/reshape.h>

namespace weft::nn {

using namespace detail;

namespace {

template <bool Transposed>
constexpr const char* kLayerName = Transposed ? "ConvTranspose" : "Conv";

template <bool Transposed, class Setting>
Node convolved(const Node& x, const Node& weight, const ConvTransposeOptions<Setting>& geometry) {
  const ConvOptions<Setting> plain{geometry.stride, geometry.padding, geometry.dilation,
                                   geometry.groups};
  if constexpr (std::same_as<Setting, Triple>) {
    return conv3d(x, weight, plain);
  } else if constexpr (std::same_as<Setting, Pair>) {
    return Transposed ? conv_transpose2d(x, weight, geometry) : conv2d(x, weight, plain);
  } else {
    return Transposed ? conv_transpose1d(x, weight, geometry) : conv1d(x, weight, plain);
  }
}

}  // namespace

template <class Setting, bool Transposed>
Conv<Setting, Transposed>::Conv(const std::string& name, int64_t in_channels, int64_t out_channels,
                                Setting kernel_size, const ConvLayerOptions<Setting>& options,
                                SourceLocation location)
    : geometry_{options.stride, options.padding, options.output_padding, options.groups,
                options.dilation} {
  call(kLayerName<Transposed>, location, [&] {
    const int64_t groups = options.groups;
    if (groups < 1 || in_channels % groups != 0 || out_channels % groups != 0) {
      fail("groups = {} does not divide both {} and {} channels", groups, in_channels,
           out_channels);
    }
    if (!Transposed && listed(options.output_padding) != listed(Setting(0))) {
      fail("only transposed convolutions take an output_padding");
    }
    Extents dims = listed(kernel_size);
    dims.insert(dims.begin(), (Transposed ? out_channels : in_channels) / groups);
    const int64_t fan_in = Shape(dims).element_count().value();
    dims.insert(dims.begin(), Transposed ? in_channels : out_channels);
    weight = parameter(name, "weight", dims, or_default(options.weight_init, fan_in), options);
    if (!options.bias) return;
    bias = parameter(name, "bias", {out_channels}, or_default(options.bias_init, fan_in), options);
  });
}

template <class Setting, bool Transposed>
Node Conv<Setting, Transposed>::operator()(const Operand& x) const {
  return call(kLayerName<Transposed>, x.location, [&] {
    Node y = convolved<Transposed>(x, matched(weight, x), geometry_);
    if (!bias.has_value()) return y;
    Extents per_channel(weight.shape().rank() - 1, 1);
    per_channel[0] = bias.shape()[0].value();
    return y + reshape(matched(bias, x), per_channel);
  });
}

template class Conv<int64_t, false>;
template class Conv<Pair, false>;
template class Conv<Triple, false>;
template class Conv<int64_t, true>;
template class Conv<Pair, true>;

}  // namespace weft::nn
