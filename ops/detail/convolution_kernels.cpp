#include <weft/graph/memory.h>
#include <weft/ops/detail/convolution_kernels.h>
#include <weft/ops/detail/window_rounds.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

View split_axis(const View& x, int axis, int64_t groups) {
  Extents dims = x.dims;
  dims[axis] /= groups;
  dims.insert(dims.begin() + axis, groups);
  return *x.reshape(dims);
}

// (..., channels) to (groups, ..., channels of a group).
View by_group(const View& x, int64_t groups) {
  return split_axis(x, x.rank() - 1, groups).move_axis(x.rank() - 1, 0);
}

// PyTorch's (out, in, sizes...) to (groups, sizes..., in, out), for one group each.
View grouped_weight(const View& weight, int64_t groups) {
  return split_axis(weight, 0, groups).move_axis(2, weight.rank()).move_axis(1, weight.rank());
}

Expr product(const std::vector<View>& operands) { return Expr(operands[0]) * operands[1]; }

// With one channel in each group there is no matrix to multiply, but the groups fill the vectors.
bool is_depthwise(int64_t groups, int64_t channels) { return groups > 1 && channels == groups; }

// (batch, counts..., sizes..., groups) with a last axis of `copies`.
View repeated(const View& windows, int64_t copies) {
  View result = windows;
  result.dims.push_back(copies);
  result.strides.push_back(0);
  return result;
}

// (batch, counts..., sizes..., channels) x grouped weight gives (batch, counts..., channels).
View correlate(ComputeContext& context, const View& windows, const View& weight) {
  const int spatial_axes = weight.rank() - 3;
  const int64_t groups = weight.dims[0];
  Extents dims(windows.dims.begin(), windows.dims.begin() + 1 + spatial_axes);
  dims.push_back(groups * weight.dims.back());
  if (is_depthwise(groups, windows.dims.back())) {
    // The axis of length 1 moves to the front, where it broadcasts.
    const View taps = weight.move_axis(0, spatial_axes + 1).move_axis(spatial_axes, 0);
    return context.reshape(
        reduce_windows(context, Reducer::sum, spatial_axes,
                       {repeated(windows, weight.dims.back()), contiguous(context, taps)}, product),
        dims);
  }
  const View products =
      context.contract(by_group(windows, groups), contiguous(context, weight), spatial_axes + 1);
  return context.reshape(products.move_axis(0, 1), dims);
}

// The input positions `residue`, `residue + stride`, ... all meet the same taps, and see the output
// through a window of their own with stride 1.
struct Phase {
  Phase(const WindowAxis& along, int64_t residue)
      : tap_step(along.stride / std::gcd(along.stride, along.dilation)), last_tap(along.size - 1) {
    const auto shift = [&] { return residue + along.padding - last_tap * along.dilation; };
    while (last_tap >= 0 && shift() % along.stride != 0) --last_tap;
    window = {ceil_div(last_tap + 1, tap_step), 1, along.dilation * tap_step / along.stride,
              -shift() / along.stride};
  }

  int64_t tap_step;
  int64_t last_tap;
  WindowAxis window = {};
};

// How many phases each axis of an input of `dims` has.
Extents residues_of(const Window& window, const Extents& dims) {
  Extents residues(window.size());
  for (size_t i = 0; i < window.size(); ++i) residues[i] = std::min(window[i].stride, dims[i + 2]);
  return residues;
}

// The windows on an input of `dims`, less those that lie far out in its padding.
struct Landing {
  Landing(Window all, View output_gradient, const Extents& dims)
      : window(std::move(all)), gradient(std::move(output_gradient)) {
    for (int axis = 1; axis <= std::ssize(window); ++axis) {
      WindowAxis& along = window[axis - 1];
      const int64_t end_of_input = along.padding + dims[axis + 1];
      const int64_t end = std::min(gradient.dims[axis], ceil_div(end_of_input, along.stride));
      const int64_t first =
          std::clamp<int64_t>((along.padding - along.reach(1)) / along.stride, 0, end - 1);
      gradient = gradient.slice(axis, first, end - first);
      along.padding -= first * along.stride;
      lengths.push_back(std::max(along.reach(end - first), along.padding + dims[axis + 1]));
    }
  }

  Window window;
  View gradient;    // At those windows, with its channels last.
  Extents lengths;  // Of the input with all the padding that they cover.
};

// Costs are in multiply-adds. That of a kernel is mostly the time to plan it.
constexpr double kCostOfKernel = 1e5;
constexpr double kCostOfStore = 8;

double volume_of(const Extents& dims) {
  return std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies<>());
}

// Each input position meets all the taps of its phase, even those that fall beside the output.
double cost_of_phases(const Window& window, const View& weight, const Extents& dims) {
  Extents positions{dims[0]};
  for (size_t i = 0; i < window.size(); ++i) {
    positions.push_back(ceil_div(dims[i + 2], window[i].stride));
  }
  return kCostOfKernel * volume_of(residues_of(window, dims)) +
         volume_of(positions) * volume_of(weight.dims);
}

// No product is wasted, but each is stored, and so is the padding.
double cost_of_spreading(const Landing& landing, const View& weight, const Extents& dims) {
  const Extents counts = lengths_of(landing.gradient);
  const double planes = volume_of({dims[0], dims[1]});
  const double taps = volume_of({weight.dims.begin() + 2, weight.dims.end()});
  const double padding = volume_of(landing.lengths) - volume_of({dims.begin() + 2, dims.end()});
  return kCostOfKernel * WindowRounds(landing.window, counts).count() +
         volume_of(counts) * dims[0] * volume_of(weight.dims) +
         kCostOfStore * planes * (volume_of(counts) * taps + padding);
}

// The input's gradient the other way round: each output position times the grouped weight, added
// into that position's window.
View spread_products(ComputeContext& context, const Landing& landing, const View& weight,
                     const Extents& dims) {
  const int spatial_axes = weight.rank() - 3;
  const int64_t groups = weight.dims[0];
  const int64_t depth = weight.dims.back();
  Extents padded_dims = landing.lengths;
  padded_dims.insert(padded_dims.begin(), dims[0]);
  padded_dims.push_back(dims[1]);
  View padded = context.allocate(padded_dims, weight.dtype);
  context.store(padded, 0, Write::replace);

  const Extents counts = lengths_of(landing.gradient);
  const View windows = by_group(slide(padded, landing.window, counts), groups);
  const View rows = by_group(landing.gradient, groups);
  const View columns = weight.move_axis(weight.rank() - 1, 1);
  const WindowRounds rounds(landing.window, counts);
  for (int64_t round = 0; round < rounds.count(); ++round) {
    const View taps = rounds.taps_in(round, columns, 2);
    const View matrices = context.reshape(taps, {groups, depth, taps.size() / groups / depth});
    const View products = context.contract(rounds.windows_in(round, rows, 2), matrices, 1);
    const View part = rounds.taps_in(round, rounds.windows_in(round, windows, 2), 2 + spatial_axes);
    context.store(part, context.reshape(products, part.dims), Write::add);
  }
  for (int axis = 1; axis <= spatial_axes; ++axis) {
    padded = padded.slice(axis, landing.window[axis - 1].padding, dims[axis + 1]);
  }
  return channels_first(padded);
}

}  // namespace

View ConvolutionKernels::output(const View& input, const View& weight, const Extents& dims) const {
  const View windows =
      windows_of(context, channels_last(input), window, {dims.begin() + 2, dims.end()}, 0);
  return channels_first(correlate(context, windows, grouped_weight(weight, groups)));
}

View ConvolutionKernels::input_gradient(const View& output_gradient, const View& weight,
                                        const Extents& dims) const {
  const Landing landing(window, channels_last(output_gradient), dims);
  // Phases have the better kernels, so they keep every case that is close.
  if (cost_of_phases(window, weight, dims) <= 3 * cost_of_spreading(landing, weight, dims)) {
    return collect_by_phases(output_gradient, weight, dims);
  }
  return spread_products(context, landing, grouped_weight(weight, groups), dims);
}

View ConvolutionKernels::collect_by_phases(const View& output_gradient, const View& weight,
                                           const Extents& dims) const {
  const int spatial_axes = static_cast<int>(window.size());
  const View swapped = grouped_weight(weight, groups).move_axis(spatial_axes + 1, spatial_axes + 2);
  const Extents residues = residues_of(window, dims);
  const View whole =
      context.allocate(channels_last(View::contiguous(-1, weight.dtype, dims)).dims, weight.dtype);
  for (int64_t number = 0; number < element_count(residues); ++number) {
    View part = whole;
    View taps = swapped;
    Window back;
    int64_t rest = number;
    for (int i = 0; i < spatial_axes; rest /= residues[i++]) {
      const int64_t residue = rest % residues[i];
      const Phase phase(window[i], residue);
      back.push_back(phase.window);
      taps = taps.slice(i + 1, phase.last_tap, phase.window.size, -phase.tap_step);
      part = part.slice(i + 1, residue, ceil_div(dims[i + 2] - residue, window[i].stride),
                        window[i].stride);
    }
    if (taps.size() == 0) {
      context.store(part, 0, Write::replace);
      continue;
    }
    const View values = correlate(
        context, windows_of(context, channels_last(output_gradient), back, lengths_of(part), 0),
        taps);
    if (part.dims == whole.dims) return channels_first(values);
    context.store(part, values, Write::replace);
  }
  return channels_first(whole);
}

View ConvolutionKernels::weight_gradient(const View& input, const View& output_gradient,
                                         const Extents& dims) const {
  const int spatial_axes = static_cast<int>(window.size());
  const View gradient = channels_last(output_gradient);
  const View windows = windows_of(context, channels_last(input), window, lengths_of(gradient), 0);
  if (is_depthwise(groups, input.dims[1])) {
    const View left = repeated(windows, dims[0] / groups);
    Extents spread = left.dims;
    std::fill_n(spread.begin() + 1 + spatial_axes, spatial_axes, 1);
    std::vector<bool> positions(left.rank());
    std::fill_n(positions.begin(), 1 + spatial_axes, true);
    const View sums = context.reduce(Reducer::sum, left.dims,
                                     product({left, *gradient.reshape(spread)}), positions);
    Extents stored(dims.begin() + 2, dims.end());
    stored.push_back(dims[0]);
    return *context.reshape(sums, stored).move_axis(spatial_axes, 0).reshape(dims);
  }
  View patches = by_group(windows, groups);
  for (int i = 0; i <= spatial_axes; ++i) patches = patches.move_axis(1, patches.rank() - 1);
  const View sums = context.contract(patches, by_group(gradient, groups), spatial_axes + 1);
  const int last = spatial_axes + 2;
  const Extents grouped = grouped_weight(View::contiguous(-1, input.dtype, dims), groups).dims;
  return context.reshape(sums.reshape(grouped)->move_axis(last, 1).move_axis(last, 2), dims);
}

}  // namespace weft::detail
