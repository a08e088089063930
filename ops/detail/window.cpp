#include <weft/graph/format.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/detail/window.h>

#include <algorithm>

namespace weft::detail {
namespace {

// Keeps all arithmetic on a window's settings far from overflow.
constexpr int64_t kLargestSetting = int64_t{1} << 30;

void require_setting(const char* name, int64_t value, int64_t least) {
  if (value < least || value > kLargestSetting) {
    fail("the {} is {}, outside [{}, 2^30]", name, value, least);
  }
}

}  // namespace

void WindowAxis::validate() const {
  require_setting("window's size", size, 1);
  require_setting("stride", stride, 1);
  require_setting("dilation", dilation, 1);
  require_setting("padding", padding, 0);
}

Dim WindowAxis::count(const Dim& length) const {
  const auto within = [&](int64_t elements) -> int64_t {
    if (elements > Dim::kUnbounded / 2) return Dim::kUnbounded;
    const int64_t room = elements + 2 * padding - reach(1) + (ceil_mode ? stride - 1 : 0);
    if (elements == 0 || room < 0) return 0;
    const int64_t last = room / stride;
    return ceil_mode && last * stride >= elements + padding ? last : last + 1;
  };
  if (within(length.max()) == 0) {
    fail("a window of {} does not fit a length of {} with padding {}", reach(1), length, padding);
  }
  return Dim::dynamic(std::max<int64_t>(within(length.min()), 1), within(length.max()));
}

Node as_images(const Node& x, int spatial_axes) {
  return with_rank(x, spatial_axes + 2, "the input",
                   fmt::format("(batch, channels, {})", names_of_lengths(spatial_axes)));
}

View slide(const View& padded, const Window& window, const Extents& counts) {
  View windows = padded;
  for (int i = 0; i < std::ssize(window); ++i) {
    const int64_t step = padded.strides[i + 1];
    windows.dims[i + 1] = counts[i];
    windows.strides[i + 1] = counts[i] > 1 ? step * window[i].stride : 0;
    windows.dims.insert(windows.dims.end() - 1, window[i].size);
    windows.strides.insert(windows.strides.end() - 1,
                           window[i].size > 1 ? step * window[i].dilation : 0);
  }
  return windows;
}

View contiguous(ComputeContext& context, const View& x) {
  if (x.is_contiguous()) return x;
  View copy = context.allocate(x.dims, x.dtype);
  context.store(copy, x, Write::replace);
  return copy;
}

View windows_of(ComputeContext& context, const View& images, const Window& window,
                const Extents& counts, Number fill) {
  Extents dims = images.dims;
  View inside = images;
  for (int axis = 1; axis <= std::ssize(window); ++axis) {
    const WindowAxis& along = window[axis - 1];
    dims[axis] = along.reach(counts[axis - 1]);
    const int64_t first = std::clamp<int64_t>(-along.padding, 0, images.dims[axis]);
    const int64_t end = std::clamp(dims[axis] - along.padding, first, images.dims[axis]);
    inside = inside.slice(axis, first, end - first);
  }
  if (inside.dims == dims) return slide(inside, window, counts);

  const View padded = context.allocate(dims, images.dtype);
  const Expr border(fill, images.dtype);
  View rest = padded;
  for (int axis = 1; axis <= std::ssize(window); ++axis) {
    const int64_t first = std::clamp<int64_t>(window[axis - 1].padding, 0, dims[axis]);
    const int64_t end = first + inside.dims[axis];
    context.store(rest.slice(axis, 0, first), border, Write::replace);
    context.store(rest.slice(axis, end, dims[axis] - end), border, Write::replace);
    rest = rest.slice(axis, first, end - first);
  }
  context.store(rest, inside, Write::replace);
  return slide(padded, window, counts);
}

View reduce_windows(ComputeContext& context, Reducer reducer, int spatial_axes,
                    std::vector<View> operands, const TapTerm& term) {
  const Extents dims = operands[0].dims;
  for (View& operand : operands) operand = operand.broadcast_to(dims);
  const int first = 1 + spatial_axes;
  const int end = first + spatial_axes;
  const int64_t taps = element_count({dims.begin() + first, dims.begin() + end});
  if (taps > kMostUnrolledTaps) {
    std::vector<bool> axes(dims.size());
    std::fill(axes.begin() + first, axes.begin() + end, true);
    return context.reduce(reducer, dims, term(operands), axes);
  }
  const ScalarFn join = reducer == Reducer::sum   ? ScalarFn::add
                        : reducer == Reducer::max ? ScalarFn::maximum
                                                  : ScalarFn::minimum;
  std::optional<Expr> total;
  std::vector<View> picked;
  for (int64_t tap = 0; tap < taps; ++tap) {
    picked = operands;
    int64_t rest = tap;
    for (int axis = end - 1; axis >= first; rest /= dims[axis--]) {
      for (View& operand : picked) operand = operand.slice(axis, rest % dims[axis], 1);
    }
    total = total ? Expr::apply(join, {*total, term(picked)}) : term(picked);
  }
  return context.map(picked[0].dims, *total);
}

}  // namespace weft::detail
