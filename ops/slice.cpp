#include <weft/graph/compute_context.h>
#include <weft/graph/memory.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/slice_op.h>
#include <weft/ops/gather.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>

#include <algorithm>
#include <numeric>

namespace weft {

using namespace detail;

namespace {

// Farther than any axis is long, and near enough to add to and negate.
constexpr int64_t kFar = int64_t{1} << 58;

struct Range {
  int64_t first;
  int64_t count;
};

Range resolve(int64_t length, int64_t start, int64_t stop, int64_t step) {
  const auto position = [&](int64_t index) {
    const int64_t from_start = index < 0 ? index + length : index;
    return step > 0 ? std::clamp<int64_t>(from_start, 0, length)
                    : std::clamp<int64_t>(from_start, -1, length - 1);
  };
  const int64_t span =
      step > 0 ? position(stop) - position(start) : position(start) - position(stop);
  return {position(start), ceil_div(std::max<int64_t>(span, 0), std::abs(step))};
}

// The ends of `range`, and the places near `kinks` that lie within it.
Extents candidates(const Interval& range, const Extents& kinks) {
  const int64_t low = std::clamp(range.min, -2 * kFar, 2 * kFar);
  const int64_t high = std::clamp(range.max, -2 * kFar, 2 * kFar);
  Extents values{low, high};
  for (const int64_t kink : kinks) {
    for (const int64_t near : {kink - 1, kink, kink + 1}) {
      if (low < near && near < high) values.push_back(near);
    }
  }
  return values;
}

// The count is piecewise monotonic in all three, so its extremes lie at ends and kinks.
Dim count_bounds(const Dim& length, const Interval& start, const Interval& stop, int64_t step) {
  const auto hull_up_to = [&](int64_t longest) {
    std::optional<Dim> counts;
    for (const int64_t from : candidates(start, {0})) {
      for (const int64_t to : candidates(stop, {0})) {
        for (const int64_t n :
             candidates({length.min(), longest}, {std::abs(from), std::abs(to)})) {
          const Dim count = resolve(n, from, to, step).count;
          counts = hull(counts.value_or(count), count);
        }
      }
    }
    return *counts;
  };
  const Dim counts = hull_up_to(std::min(length.max(), kFar));
  const bool keeps_growing = length.max() > kFar && hull_up_to(kFar / 2).max() < counts.max();
  return keeps_growing ? Dim::dynamic(counts.min()) : counts;
}

/// A start, a stop and a step on each of some axes.
struct Region {
  Extents axes;
  Extents steps;
  IntegerList ends;

  Shape shape_in(const Shape& whole, const ShapeContext& context) const {
    if (!whole.has_rank()) return whole;
    const std::vector<Interval> bounds = *ends.bounds(context);
    std::vector<Dim> dims = whole.dims();
    for (size_t i = 0; i < axes.size(); ++i) {
      Dim& length = dims[normalize_axis(axes[i], whole)];
      length = count_bounds(length, bounds[2 * i], bounds[2 * i + 1], steps[i]);
    }
    return dims;
  }

  View view_of(View whole, const ShapeContext& context) const {
    const Extents exact = *ends.exact(context);
    for (size_t i = 0; i < axes.size(); ++i) {
      const int axis = normalize_axis(axes[i], whole.dims);
      const Range range = resolve(whole.dims[axis], exact[2 * i], exact[2 * i + 1], steps[i]);
      whole = whole.slice(axis, range.first, range.count, steps[i]);
    }
    return whole;
  }

  /// The same region for a node of the gradient, which has `inputs` so far.
  Region again(const GradientContext& context, std::vector<Input>& inputs) const {
    return {axes, steps, IntegerList(ends.sizes(context), inputs)};
  }
};

class Slice final : public DescribedOp {
 public:
  explicit Slice(Region region) : region_(std::move(region)) {}

  std::string name() const override { return "Slice"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {region_.shape_in(context.shape(0), context), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    return region_.view_of(context.input(0), context.types());
  }

  std::vector<Node> gradient(const GradientContext& context) const override;

  Description describe(const Node& node) const override {
    return described::Slice{region_.axes, region_.steps, region_.ends.sizes(node)};
  }

 private:
  Region region_;
};

class Pad final : public DescribedOp {
 public:
  Pad(Region region, IntegerList shape, Number value, Write request)
      : region_(std::move(region)), shape_(std::move(shape)), value_(value), request_(request) {}

  std::string name() const override { return "Pad"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    value_.require_fits(context.dtype(0));
    return {shape_.shape(context), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    View whole = context.allocate(context.output_dims(), x.dtype);
    context.store(whole, Expr(value_, x.dtype), Write::replace);
    context.store(region_.view_of(whole, context.types()), x, request_);
    return whole;
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    std::vector<Input> inputs{context.grad()};
    const auto op = std::make_shared<Slice>(region_.again(context, inputs));
    return {make_node(op, inputs)};
  }

  Description describe(const Node& node) const override {
    const Sizes ends = region_.ends.sizes(node);
    if (request_ == Write::replace) return described::Pad{shape_.sizes(node), ends, value_};
    // A slice's ends may be negative or too large, and it may have steps.
    const Node whole = full(shape_.sizes(node), 0);
    Node x = node.inputs()[0];
    for (size_t i = 0; i < region_.axes.size(); ++i) {
      const int axis = normalize_axis(region_.axes[i], x.shape());
      Sizes grown;
      for (int each = 0; each < x.shape().rank(); ++each)
        grown.entries.emplace_back(dim(each == axis ? whole : x, each));
      const Node positions = slice(arange(dim(whole, axis)), 0, ends.entries[2 * i],
                                   ends.entries[2 * i + 1], region_.steps[i]);
      x = scatter_add(full(grown, 0, x.dtype()), positions, x, axis);
    }
    return described::As{x};
  }

 private:
  Region region_;
  IntegerList shape_;
  Number value_;
  Write request_;
};

// It adds to its zeros, so that the gradients of several slices can share one buffer.
std::vector<Node> Slice::gradient(const GradientContext& context) const {
  std::vector<Input> inputs{context.grad()};
  const Region region = region_.again(context, inputs);
  const IntegerList shape(shape_of(context.input(0)), inputs);
  return {make_node(std::make_shared<Pad>(region, shape, 0, Write::add), inputs)};
}

}  // namespace

Node detail::place_within(const Node& x, const Sizes& shape, const Sizes& ends, Number value) {
  std::vector<Input> inputs{x};
  Region region{Extents(ends.entries.size() / 2), Extents(ends.entries.size() / 2, 1),
                IntegerList(ends, inputs)};
  std::iota(region.axes.begin(), region.axes.end(), 0);
  const IntegerList sizes(shape, inputs);
  return make_node(std::make_shared<Pad>(region, sizes, value, Write::replace), inputs);
}

Node slice(const Operand& x, int64_t axis, const Size& start, const Size& stop, int64_t step) {
  return call("slice", x.location, [&] {
    require_step(step);
    std::vector<Input> inputs{x};
    const Region region{{axis}, {step}, IntegerList({to_node(start), to_node(stop)}, inputs)};
    return make_node(std::make_shared<Slice>(region), inputs);
  });
}

Node flip(const Operand& x, int64_t axis) {
  return call("flip", x.location, [&] { return slice(x, axis, -1, -2 * kFar, -1); });
}

}  // namespace weft
