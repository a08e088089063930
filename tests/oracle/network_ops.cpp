// Weft's side of window_cases.py and sequence_cases.py.
#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

template <class Setting>
void read(const Call& c, const char* name, Setting& setting) {
  const auto values = c.get<Extents>(name);
  if constexpr (std::same_as<Setting, Triple>) {
    setting = {values[0], values[1], values[2]};
  } else if constexpr (std::same_as<Setting, Pair>) {
    setting = {values[0], values[1]};
  } else {
    setting = values[0];
  }
}

// Whatever options the op has, under PyTorch's names.
template <class Options>
Options window_options_of(const Call& c) {
  Options options;
  read(c, "stride", options.stride);
  read(c, "padding", options.padding);
  if constexpr (requires { options.dilation; }) read(c, "dilation", options.dilation);
  if constexpr (requires { options.output_padding; })
    read(c, "output_padding", options.output_padding);
  if constexpr (requires { options.groups; }) options.groups = c.get("groups");
  if constexpr (requires { options.ceil_mode; }) options.ceil_mode = c.get<bool>("ceil_mode");
  if constexpr (requires { options.count_include_pad; }) {
    options.count_include_pad = c.get<bool>("count_include_pad");
  }
  return options;
}

template <class Options>
Node convolved(const Call& c, Node (*convolve)(const Operand&, const Node&, const Options&)) {
  return convolve(c.x[0], c.x[1], window_options_of<Options>(c));
}

template <class Size, class Options>
Node pooled(const Call& c, Node (*pool)(const Operand&, Size, const Options&)) {
  std::remove_cvref_t<Size> size = 0;
  read(c, "kernel_size", size);
  return pool(c.x[0], size, window_options_of<Options>(c));
}

}  // namespace

OpTable network_ops() {
  return {
      OP(conv1d, convolved(c, conv1d)),
      OP(conv2d, convolved(c, conv2d)),
      OP(conv3d, convolved(c, conv3d)),
      OP(conv_transpose1d, convolved(c, conv_transpose1d)),
      OP(conv_transpose2d, convolved(c, conv_transpose2d)),
      OP(max_pool1d, pooled(c, max_pool1d)),
      OP(max_pool2d, pooled(c, max_pool2d)),
      OP(avg_pool1d, pooled(c, avg_pool1d)),
      OP(avg_pool2d, pooled(c, avg_pool2d)),
      OP(layer_norm, layer_norm(c.x[0], c.x[1], c.x[2], {c.get<double>("eps")})),
      OP(rms_norm, rms_norm(c.x[0], c.x[1], {c.get<double>("eps")})),
      OP(batch_norm, batch_norm(c.x[0], {}, {}, c.x[1], c.x[2], {c.get<double>("eps")})),
      OP(group_norm, group_norm(c.x[0], c.get("groups"), c.x[1], c.x[2])),
      OP(interpolate,
         interpolate(c.x[0], c.get<Extents>("size"),
                     {InterpolateMode{c.get<uint8_t>("mode")}, c.get<bool>("align_corners")})),
      OP(adaptive_avg_pool2d, adaptive_avg_pool2d(c.x[0], {c.get("height"), c.get("width")})),
      OP(rope, rope(c.x[0], {c.get<double>("base"), c.get<bool>("interleaved"), c.x[1]})),
      OP(grouped_attention,
         attention(reshape(c.x[0], c.get<Extents>("q")), reshape(c.x[1], c.get<Extents>("k")),
                   reshape(c.x[2], c.get<Extents>("k")))),
      OP(embedding, embedding(c.x[0], c.x[1])),
      OP(dynamic_slice, dynamic_slice(c.x[0], c.get("axis"), c.x[1], c.get("length"))),
      OP(dynamic_update_slice, dynamic_update_slice(c.x[0], c.x[1], c.get("axis"), c.x[2])),
      OP(attention, attention(c.x[0], c.x[1], c.x[2],
                              {c.x.size() > 3 ? c.x[3] : Node(), c.get<bool>("causal")})),
  };
}

}  // namespace oracle
