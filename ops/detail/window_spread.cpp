#include <weft/graph/memory.h>
#include <weft/ops/detail/window_rounds.h>
#include <weft/ops/detail/window_sum.h>

#include <algorithm>

namespace weft::detail {
namespace {

class WindowSpread final : public WindowOp {
 public:
  using WindowOp::WindowOp;

  std::string name() const override { return "WindowSpread"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(1), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Extents dims =
        channels_last(View::contiguous(-1, DType::f32, context.output_dims())).dims;
    return as_result(context,
                     has_few_overlaps() ? collected(context, dims) : added_up(context, dims));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {window_sum(context.grad(), window(), chosen_of(context))};
  }

 private:
  // The element `q * stride + residue` lies in some of the windows around the q-th. This slides
  // over those, and its padding is how many come before the q-th.
  static WindowAxis windows_over_an_element(const WindowAxis& along) {
    const int64_t before = (along.reach(1) - 1 - along.padding) / along.stride;
    const int64_t after = ceil_div(along.padding, along.stride);
    return {before + 1 + after, 1, 1, before};
  }

  bool has_few_overlaps() const {
    constexpr double kMostOverlaps = 9;
    constexpr double kMostResidues = 4096;
    double overlaps = 1;
    double residues = 1;
    for (const WindowAxis& along : window()) {
      overlaps *= static_cast<double>(windows_over_an_element(along).size);
      residues *= static_cast<double>(along.stride);
    }
    return overlaps <= kMostOverlaps && residues <= kMostResidues;
  }

  // For each residue, as (1, stride, 1, stride, ..., 1), the tap that it is of the window at these
  // places; or the number of taps, if it is none.
  Tensor taps_at(const Extents& places) const {
    Extents dims;
    Extents numbers{0};
    int64_t taps = 1;
    for (size_t i = 0; i < places.size(); taps *= window()[i++].size) {
      const WindowAxis& along = window()[i];
      const int64_t start =
          (places[i] - windows_over_an_element(along).padding) * along.stride - along.padding;
      Extents longer;
      for (const int64_t outer : numbers) {
        for (int64_t distance = -start; distance < along.stride - start; ++distance) {
          const bool is_tap = outer < taps && distance >= 0 && distance < along.reach(1) &&
                              distance % along.dilation == 0;
          longer.push_back(is_tap ? outer * along.size + distance / along.dilation
                                  : taps * along.size);
        }
      }
      numbers = longer;
      dims.insert(dims.end(), {1, along.stride});
    }
    dims.push_back(1);
    return Tensor::of(dims, numbers);
  }

  // Each element adds up its own windows, so this is one map, which can be fused.
  View collected(ComputeContext& context, const Extents& dims) const {
    const auto spatial_axes = static_cast<int>(window().size());
    Window around;
    Extents counts;
    Extents split{dims[0]};
    Extents covered = dims;
    int64_t taps = 1;
    int64_t overlaps = 1;
    for (int i = 0; i < spatial_axes; ++i) {
      const WindowAxis& along = window()[i];
      around.push_back(windows_over_an_element(along));
      counts.push_back(ceil_div(dims[i + 1], along.stride));
      split.insert(split.end(), {counts[i], along.stride});
      covered[i + 1] = counts[i] * along.stride;
      taps *= along.size;
      overlaps *= around[i].size;
    }
    split.push_back(dims.back());
    // As (batch, count, size, count, size, ..., channels).
    const auto windows_around = [&](const View& per_window) {
      View images = channels_last(per_window);
      // Each residue would transpose it again. With overlaps, the padding makes the copy.
      if (overlaps == 1 && images.strides.back() > 1) images = contiguous(context, images);
      View all = windows_of(context, images, around, counts, 0);
      for (int i = 0; i < spatial_axes; ++i) all = all.move_axis(1 + spatial_axes + i, 2 + 2 * i);
      return all;
    };
    std::vector<View> operands{windows_around(context.input(0))};
    const bool is_choosing = context.types().input_count() == 3;
    const bool is_dilated = std::ranges::max(window(), {}, &WindowAxis::dilation).dilation > 1;
    if (is_choosing) operands.push_back(windows_around(context.input(2)));

    std::optional<Expr> total;
    for (int64_t number = 0; number < overlaps; ++number) {
      std::vector<View> picked = operands;
      Extents places(spatial_axes);
      for (int64_t i = 0, rest = number; i < spatial_axes; rest /= around[i++].size) {
        places[i] = rest % around[i].size;
        for (View& view : picked) view = view.slice(static_cast<int>(2 + 2 * i), places[i], 1);
      }
      const Tensor numbers = taps_at(places);
      picked.push_back(context.constant(numbers.astype(tap_dtype())));
      Expr term = is_choosing ? if_chosen(picked) : picked[0];
      // A dilated window may lie all in the padding, and then chooses none.
      if ((!is_choosing || is_dilated) && std::ranges::count(numbers.data<int64_t>(), taps) > 0)
        term = where(Expr(picked.back()) < taps, term, 0);
      total = total ? *total + term : term;
    }
    View images = context.reshape(context.map(split, total->cast(context.output_dtype())), covered);
    for (int axis = 1; axis <= spatial_axes; ++axis) images = images.slice(axis, 0, dims[axis]);
    return images;
  }

  // Each window adds to its elements, in as many rounds as there are overlaps.
  View added_up(ComputeContext& context, const Extents& dims) const {
    const View& sums = context.input(0);
    std::vector<View> operands{per_window(sums)};
    if (context.types().input_count() == 3)
      operands.insert(operands.end(), {per_window(context.input(2)), tap_numbers(context)});
    const Extents counts = lengths_of(channels_last(sums));
    const auto spatial_axes = static_cast<int>(counts.size());
    Extents reached = dims;
    for (int i = 0; i < spatial_axes; ++i)
      reached[i + 1] = std::max(window()[i].reach(counts[i]), window()[i].padding + dims[i + 1]);
    View padded = context.allocate(reached, arithmetic_dtype(sums.dtype));
    context.store(padded, 0, Write::replace);
    operands.push_back(slide(padded, window(), counts));
    const Extents all = operands.back().dims;
    const WindowRounds rounds(window(), counts);
    for (int64_t round = 0; round < rounds.count(); ++round) {
      std::vector<View> views = operands;
      for (View& view : views) {
        view = rounds.taps_in(round, rounds.windows_in(round, view.broadcast_to(all), 1),
                              1 + spatial_axes);
      }
      context.store(views.back(), if_chosen({views.begin(), views.end() - 1}), Write::add);
    }
    for (int axis = 1; axis <= spatial_axes; ++axis)
      padded = padded.slice(axis, window()[axis - 1].padding, dims[axis]);
    return padded;
  }
};

}  // namespace

Node window_spread(const Node& sums, const Node& like, const Window& window, const Node& chosen) {
  std::vector<Input> inputs{sums, {like, Use::shape_only}};
  if (chosen.has_value()) inputs.emplace_back(chosen);
  return make_node(std::make_shared<WindowSpread>(window), inputs);
}

}  // namespace weft::detail
