// Positions are computed in f64.
#include <weft/onnx/load/ops/common.h>

namespace weft::detail::onnx {
namespace {

Node linear_weight(const Node& distance) { return maximum(1 - abs(distance), 0); }

Node cubic_weight(const Node& distance, double slope) {
  const Node d = abs(distance);
  const Node near = ((slope + 2) * d - (slope + 3)) * d * d + 1;
  return where(d <= 1, near, where(d < 2, slope * (((d - 5) * d + 8) * d - 4), 0));
}

/// One axis of a resizing. Its scale is `exact / old`, and `length` is `exact` as a whole number.
struct Stretch {
  Node old;
  Node exact;
  Node length;
  Node start = {};
  Node end = {};
};

class Resize {
 public:
  explicit Resize(Call& c)
      : c_(c),
        is_old_(c.opset() < 11),
        mode_(c.choice("mode", {"nearest", "linear", "cubic", "bilinear"})),
        transformation_(is_old_ ? "asymmetric"
                                : c.choice("coordinate_transformation_mode",
                                           {"half_pixel", "half_pixel_symmetric",
                                            "pytorch_half_pixel", "align_corners", "asymmetric",
                                            "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(
            c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        policy_(c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
        slope_(c.real("cubic_coeff_a", -0.75F)),
        outside_(c.real("extrapolation_value", 0)),
        antialiases_(c.flag("antialias")),
        excludes_outside_(c.flag("exclude_outside")),
        axes_(c.get("axes", axes_between(0, rank_of(c[0])))) {}

  Node result() {
    const Node& x = c_[0];
    std::vector<Stretch> stretches = has_list(3) ? by_sizes() : by_scales();
    const Nodes region = crops() ? c_.scalars(1) : Nodes();
    // Older opsets have no way to leave these out.
    c_.optional(1);
    c_.optional(2);
    if (crops() && region.size() != 2 * axes_.size())
      fail("its roi has {} values for {} axes", region.size(), axes_.size());
    Node y = mode_ == "nearest" ? x : is_float(x.dtype()) ? widened(x) : as_double(x);
    for (size_t index = 0; index < axes_.size(); ++index) {
      Stretch& stretch = stretches[index];
      if (crops()) {
        stretch.start = as_double(region[index]);
        stretch.end = as_double(region[axes_.size() + index]);
      }
      if (stretch.length.has_value())
        y = resized(y, normalize_axis(axes_[index], x.shape()), stretch);
    }
    return cast(y, x.dtype());
  }

 private:
  bool crops() const { return transformation_ == "tf_crop_and_resize"; }
  bool has_list(size_t input) const { return c_.has(input) && c_[input].shape() != Shape{0}; }

  void require_one_for_each_axis(const Nodes& values) const {
    if (values.size() != axes_.size())
      fail("it has {} scales or sizes for {} axes", values.size(), axes_.size());
  }

  // An axis that stays as it is gets no length.
  std::vector<Stretch> by_scales() {
    const auto* listed = c_.find<std::vector<float>>("scales");
    Nodes scales = listed != nullptr ? Nodes() : c_.scalars(is_old_ ? 1 : 2);
    for (const float scale : c_.get("scales", std::vector<float>()))
      scales.push_back(constant(Tensor::full({}, scale)));
    require_one_for_each_axis(scales);
    std::vector<Stretch> stretches(scales.size());
    for (size_t index = 0; index < scales.size(); ++index) {
      const std::optional<Number> known = only_number(scales[index]);
      if (known && known->as<double>() == 1 && !crops()) continue;
      const Node old = length_of(c_[0], axes_[index]);
      const Node length = c_.folded(as_index(cast(old, scales[index].dtype()) * scales[index]));
      stretches[index] = {as_double(old), as_double(old) * as_double(scales[index]), length};
    }
    return stretches;
  }

  std::vector<Stretch> by_sizes() {
    const Nodes sizes = c_.scalars(3);
    require_one_for_each_axis(sizes);
    std::vector<Stretch> stretches;
    Node common;
    for (const Node& size : sizes) {
      stretches.push_back(
          {as_double(length_of(c_[0], axes_[stretches.size()])), as_double(size), size});
      const Node scale = stretches.back().exact / stretches.back().old;
      common = !common.has_value()       ? scale
               : policy_ == "not_larger" ? minimum(common, scale)
                                         : maximum(common, scale);
    }
    for (size_t index = 0; index < sizes.size(); ++index) {
      Stretch& stretch = stretches[index];
      const std::optional<int64_t> size = exact_integer(sizes[index]);
      const bool stays = size ? c_[0].shape()[axes_[index]] == *size
                              : axis_measured(sizes[index], c_[0]) == axes_[index];
      if (policy_ != "stretch") {
        stretch.exact = stretch.old * common;
        stretch.length = c_.folded(as_index(stretch.exact + 0.5));
      } else if (stays && !crops()) {
        stretch = {};
      }
    }
    return stretches;
  }

  // Of each new element, among the old ones.
  Node positions(const Stretch& stretch) const {
    const auto& [old, exact, length, start, end] = stretch;
    const Node index = as_double(arange(length));
    if (transformation_ == "asymmetric") return index * old / exact;
    if (transformation_ == "align_corners")
      return index * (old - 1) / as_double(maximum(length - 1, 1));
    if (crops())
      return (old - 1) *
             where(exact == 1, (start + end) / 2, start + index * (end - start) / (exact - 1));
    Node centre = (index + 0.5) * old / exact;
    if (transformation_ == "tf_half_pixel_for_nn") return centre;
    if (transformation_ == "half_pixel_symmetric")
      return centre - 0.5 + old / 2 * (1 - as_double(length) / exact);
    return transformation_ == "half_pixel" ? centre - 0.5 : where(length > 1, centre - 0.5, 0);
  }

  Node nearest(const Node& position, const Stretch& stretch) const {
    if (is_old_) return where(stretch.exact < stretch.old, ceil(position), floor(position));
    if (rounding_ == "floor") return floor(position);
    if (rounding_ == "ceil") return ceil(position);
    return rounding_ == "round_prefer_ceil" ? floor(position + 0.5) : ceil(position - 0.5);
  }

  Node blended(const Node& x, int axis, const Node& position, const Stretch& stretch) const {
    const Node sharpness =
        antialiases_ ? minimum(stretch.exact / stretch.old, 1) : full({}, 1, DType::f64);
    const Node radius = c_.folded(as_index(ceil((mode_ == "cubic" ? 2 : 1) / sharpness)));
    const Node column = expand_dims(position, 1);
    const Node neighbours = floor(column) + as_double(arange(1 - radius, radius + 1));
    const Node distance = (neighbours - column) * sharpness;
    Node weights = mode_ == "cubic" ? cubic_weight(distance, slope_) : linear_weight(distance);
    if (excludes_outside_) weights = where(neighbours >= 0 && neighbours < stretch.old, weights, 0);
    weights = weights / reduce_sum(weights, 1, {.keepdims = true});
    const Node values = gather(x, as_index(clip(neighbours, 0, stretch.old - 1)), axis);
    return reduce_sum(values * along(cast(weights, x.dtype()), axis, rank_of(x)), axis + 1);
  }

  Node resized(const Node& x, int axis, const Stretch& stretch) const {
    const Node position = positions(stretch);
    Node y = mode_ == "nearest"
                 ? gather(x, as_index(clip(nearest(position, stretch), 0, stretch.old - 1)), axis)
                 : blended(x, axis, position, stretch);
    if (!crops()) return y;
    return where(along(position < 0 || position > stretch.old - 1, axis, rank_of(x)), outside_, y);
  }

  Call& c_;
  bool is_old_;
  std::string_view mode_;
  std::string_view transformation_;
  std::string_view rounding_;
  std::string_view policy_;
  double slope_;
  double outside_;
  bool antialiases_;
  bool excludes_outside_;
  Extents axes_;
};

// Mirrors `x` at both bounds until it lies between them.
Node reflected(const Node& x, const Node& low, const Node& high) {
  const Node span = high - low;
  return where(span > 0, high - abs((x - low) % (2 * span) - span), low);
}

Node sampled_on_grid(Call& c) {
  const Node& x = with_rank_in(c[0], 3);
  const Node& grid = with_rank_in(c[1], rank_of(x), rank_of(x));
  const std::string_view mode =
      c.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = c.choice("padding_mode", {"zeros", "border", "reflection"});
  const double margin = c.flag("align_corners") ? 0 : 0.5;
  const int64_t radius = mode.ends_with("cubic") ? 2 : 1;
  const Node points = as_double(flatten(grid, 1, -2));
  // Both are (batch, points, neighbours).
  Node indices = full({1}, 0, DType::i64);
  Node weights = full({1}, 1, DType::f64);
  for (int axis = 2; axis < rank_of(x); ++axis) {
    const Node last = as_double(length_of(x, axis) - 1);
    const Node low = full({}, -margin, DType::f64);
    const Node high = last + margin;
    const Node position =
        low + (expand_dims(select(points, -1, 1 - axis), -1) + 1) / 2 * (high - low);
    const Node neighbours = mode == "nearest"
                                ? round(position)
                                : floor(position) + as_double(arange(1 - radius, radius + 1));
    Node weight = mode == "nearest" ? ones_like(position)
                  : radius == 2     ? cubic_weight(neighbours - position, -0.75)
                                    : linear_weight(neighbours - position);
    if (padding == "zeros") weight = where(neighbours >= 0 && neighbours <= last, weight, 0);
    const Node index = as_index(
        clip(padding == "reflection" ? reflected(neighbours, low, high) : neighbours, 0, last));
    indices = flatten(expand_dims(indices, -1) * length_of(x, axis) + expand_dims(index, -2), -2);
    weights = flatten(expand_dims(weights, -1) * expand_dims(weight, -2), -2);
  }
  const Node planes = expand_dims(flatten(is_float(x.dtype()) ? widened(x) : as_double(x), 2), 2);
  const Node values = take_along_axis(planes, expand_dims(indices, 1), 3);
  const Node mixed = reduce_sum(values * expand_dims(cast(weights, values.dtype()), 1), 3);
  return cast(unflatten(mixed, 2, as_sizes(lengths_of(grid, 1, rank_of(grid) - 1))), x.dtype());
}

Node affine_grid(Call& c) {
  const Nodes sizes = c.scalars(1);
  const int axes = static_cast<int>(sizes.size()) - 2;
  if (axes != 2 && axes != 3) fail("its size has {} lengths, and not 4 or 5", sizes.size());
  const Node theta = as_double(with_rank_in(c[0], 3, 3));
  const auto column = [&](int index) {
    return expand_dims(select(theta, 2, index), axes_between(1, axes + 1));
  };
  Node grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Node index = as_double(arange(sizes[axis + 2]));
    const Node length = as_double(sizes[axis + 2]);
    const Node position = c.flag("align_corners") ? 2 * index / maximum(length - 1, 1) - 1
                                                  : (2 * index + 1) / length - 1;
    grid = grid + along(position, axis, axes + 1) * column(axes - 1 - axis);
  }
  return cast(grid, c[0].dtype());
}

Node resized_by(Call& c) { return Resize(c).result(); }

}  // namespace

OpEntries resampling_ops() {
  return {
      {"AffineGrid", Effect::other, affine_grid},
      {"GridSample", Effect::other, sampled_on_grid},
      {"Resize", Effect::other, resized_by, {1, 2}},
      {"Upsample", Effect::other, resized_by, {1}},
  };
}

}  // namespace weft::detail::onnx
