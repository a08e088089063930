#include <weft/onnx/load/ops/windows.h>

namespace weft::detail::onnx {

Extents settings_of(Call& c, const char* name, size_t count, int64_t least) {
  constexpr int64_t kLargest = int64_t{1} << 30;
  Extents settings = c.get(name, Extents(count, least));
  if (settings.size() != count) fail("it needs {} {}, but has {}", count, name, settings.size());
  for (const int64_t setting : settings) {
    if (setting < least || setting > kLargest) fail("its {} cannot hold {}", name, setting);
  }
  return settings;
}

Windows::Windows(Call& c, const Node& x, Extents weight_sizes)
    : auto_pad(c.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  const size_t axes = rank_of(with_rank_in(x, 3)) - 2;
  if (weight_sizes.empty()) c.required<Extents>("kernel_shape");
  sizes = settings_of(c, "kernel_shape", axes, 1);
  if (!weight_sizes.empty()) sizes = std::move(weight_sizes);
  if (sizes.size() != axes) fail("its weight does not have the rank of its input {}", x.shape());
  if (std::ranges::max(sizes) > std::numeric_limits<int32_t>::max())
    fail("its window is too large");
  strides = settings_of(c, "strides", axes, 1);
  dilations = settings_of(c, "dilations", axes, 1);
  const Extents pads = settings_of(c, "pads", 2 * axes, 0);
  for (int axis = 0; axis < count(); ++axis) {
    before.push_back(to_node(auto_pad == "NOTSET" ? pads[axis] : 0));
    after.push_back(to_node(auto_pad == "NOTSET" ? pads[axes + axis] : 0));
    if (!auto_pad.starts_with("SAME")) continue;
    const Node beyond_last_start = (length_of(x, axis + 2) - 1) % strides[axis];
    set_padding(axis, maximum(reach(axis) - 1 - beyond_last_start, 0));
  }
}

int64_t Windows::reach(int axis) const {
  if (sizes[axis] == kDynamic)
    fail("its padding can be worked out only for a weight of fixed size");
  return (sizes[axis] - 1) * dilations[axis] + 1;
}

void Windows::set_padding(int axis, const Node& total) {
  before[axis] = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  after[axis] = total - before[axis];
}

std::optional<Extents> Windows::even_padding() const {
  Extents padding;
  for (int axis = 0; axis < count(); ++axis) {
    const std::optional<int64_t> width = exact_integer(before[axis]);
    if (!width || *width < 0 || width != exact_integer(after[axis])) return std::nullopt;
    padding.push_back(*width);
  }
  return padding;
}

Node with_spatial_padding(const Node& x, Nodes before, Nodes after) {
  before.insert(before.begin(), 2, to_node(0));
  after.insert(after.begin(), 2, to_node(0));
  return padded_or_cropped(x, before, after);
}

}  // namespace weft::detail::onnx
