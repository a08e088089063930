#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

#include <algorithm>

namespace weft {

using namespace detail;

namespace {

/// The sizes that a node of a Reshape was given, which may be more telling than its rule.
using GivenSizes = std::function<Sizes(const Node& node)>;

class Reshape : public DescribedOp {
 public:
  explicit Reshape(ShapeRule rule, GivenSizes sizes = {})
      : rule_(std::move(rule)), sizes_(std::move(sizes)) {}

  std::string name() const override { return "Reshape"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const TensorType& input = context.type(0);
    const Shape shape = rule_(context);
    if (!unify(shape.element_count(), input.shape.element_count())) {
      fail("cannot reshape {} to {}", input.shape, shape);
    }
    return {shape, input.dtype, shape.is_fixed() ? input.values : std::nullopt};
  }

  View compute(ComputeContext& context) const override {
    return context.reshape(context.input(0), context.output_dims());
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {reshape_like(context.grad(), context.input(0))};
  }

  Description describe(const Node& node) const override {
    return described::Reshape{rule_, sizes_ ? std::optional(sizes_(node)) : std::nullopt};
  }

 private:
  ShapeRule rule_;
  GivenSizes sizes_;
};

class ReshapeGradient final : public Reshape {
 public:
  ReshapeGradient() : Reshape([](const ShapeContext& context) { return context.shape(1); }) {}

  std::string name() const override { return "ReshapeGradient"; }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {reshape(context.grad(), shape_of(context.input(0)))};
  }
};

class Squeeze final : public Reshape {
 public:
  Squeeze(ShapeRule rule, IntegerList axes) : Reshape(std::move(rule)), axes_(std::move(axes)) {}

  Description describe(const Node& node) const override {
    return described::Squeeze{axes_.sizes(node)};
  }

 private:
  IntegerList axes_;
};

class RequireShape final : public Reshape {
 public:
  using Reshape::Reshape;

  std::string name() const override { return "RequireShape"; }
  View compute(ComputeContext& context) const override { return context.input(0); }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {context.grad()};
  }

  Description describe(const Node& node) const override { return described::As{node.inputs()[0]}; }
};

std::string describe(const std::vector<Interval>& sizes) {
  std::vector<std::string> texts;
  texts.reserve(sizes.size());
  for (const Interval& size : sizes)
    texts.push_back(size.is_fixed() ? fmt::to_string(size.min) : "?");
  return fmt::format("({})", fmt::join(texts, ", "));
}

// The dimensions that `sizes` make of `count` elements. Those marked `apart` are not part of it.
std::vector<Dim> divide_into(const Dim& count, const std::vector<Interval>& sizes,
                             const std::vector<bool>& apart, const std::string& whole) {
  std::vector<Dim> dims;
  std::optional<size_t> rest;
  Dim known = 1;
  const auto refuse = [&](const char* cause) {
    fail("cannot reshape {} to {}: {}", whole, describe(sizes), cause);
  };
  for (const Interval& size : sizes) {
    const bool is_rest = size.is_fixed() && size.min == -1;
    if (is_rest && rest) refuse("only one size may be -1");
    if (is_rest) rest = dims.size();
    dims.push_back(size.contains(-1) ? Dim::dynamic() : to_dim(size));
    if (!is_rest && (apart.empty() || !apart[dims.size() - 1])) known = known * dims.back();
  }
  if (!rest) {
    if (!unify(count, known)) refuse("the numbers of elements differ");
    return dims;
  }
  if (known == 0) refuse("beside a size of 0, -1 could be anything");
  const int64_t least = ceil_div(count.min(), known.max());
  const int64_t most = count.max() == Dim::kUnbounded
                           ? count.max()
                           : count.max() / std::max<int64_t>(known.min(), 1);
  if (least > most) refuse("the sizes do not divide the number of elements");
  dims[*rest] = Dim::dynamic(least, most);
  return dims;
}

using OwnAxes = std::vector<std::optional<int64_t>>;

// For each size that is `dim(x, axis)`, that axis.
OwnAxes own_axes(const Node& x, const Sizes& shape) {
  OwnAxes axes;
  for (const Size& size : shape.entries) {
    const Node* node = std::get_if<Node>(&size.value);
    if (node != nullptr && node->shape() != Shape{}) return {};
    axes.push_back(node != nullptr ? axis_measured(*node, x) : std::nullopt);
  }
  return axes;
}

// Beside a -1, sizes that are the tensor's own lengths cancel. So {dim(x, 0), -1} has a fixed
// second dimension whatever the first is, even 0.
Shape reshaped(const Shape& from, const std::vector<Interval>& sizes, const OwnAxes& own) {
  const bool has_rest = std::ranges::count(sizes, -1, &Interval::max) > 0;
  Shape others = from;
  std::vector<bool> cancelled(sizes.size());
  std::vector<bool> taken(Shape::kMaxRank);
  for (size_t i = 0; has_rest && from.has_rank() && i < own.size(); ++i) {
    if (!own[i] || taken[normalize_axis(*own[i], from)]) continue;
    cancelled[i] = taken[normalize_axis(*own[i], from)] = true;
    others = with_length(others, *own[i], 1);
  }
  return divide_into(others.element_count(), sizes, cancelled, to_string(from));
}

// A reshape whose rule gets x's shape and the listed axes, once both are known.
template <class Rule>
Node reshape_along(const Node& x, const Axes& axes, bool squeezes, Rule rule) {
  if (axes.is_complement()) fail("the axes must be listed, not given as Axes::all() or except()");
  std::vector<Input> inputs{x};
  const IntegerList list(axes.listed(), inputs);
  const ShapeRule shape = [list, rule](const ShapeContext& context) {
    const std::optional<Extents> listed = list.exact(context);
    if (!listed || !context.shape(0).has_rank()) return Shape::unknown_rank();
    return Shape(rule(context.shape(0), *listed));
  };
  return squeezes ? make_node(std::make_shared<Squeeze>(shape, list), inputs)
                  : reshape_by(inputs, shape);
}

}  // namespace

Node detail::reshape_by(const std::vector<Input>& inputs, ShapeRule rule) {
  return make_node(std::make_shared<Reshape>(std::move(rule)), inputs);
}

Node detail::reshape_like(const Node& x, const Node& like) {
  return make_node(std::make_shared<ReshapeGradient>(), {x, {like, Use::shape_only}});
}

Node detail::require_shape(const std::vector<Input>& inputs, ShapeRule rule) {
  return make_node(std::make_shared<RequireShape>(std::move(rule)), inputs);
}

Node detail::shaped_as(const Node& x, const Node& like, const std::string& what) {
  if (like.shape().is_fixed() && x.shape() == like.shape()) return x;
  return require_shape({x, {like, Use::shape_only}}, [what](const ShapeContext& c) {
    const std::optional<Shape> shape = unify(c.shape(0), c.shape(1));
    if (!shape) fail("{} has the shape {}, but must have {}", what, c.shape(0), c.shape(1));
    return *shape;
  });
}

Node detail::with_rank(const Node& x, int rank, const std::string& what, const std::string& axes) {
  if (x.shape().has_rank() && x.shape().rank() == rank) return x;
  return require_shape({x}, [=](const ShapeContext& c) {
    const std::optional<Shape> shape = unify(c.shape(0), std::vector(rank, Dim::dynamic()));
    if (!shape) fail("{} must have the axes {}, not the shape {}", what, axes, c.shape(0));
    return *shape;
  });
}

Node reshape(const Operand& x, const Sizes& shape) {
  return call("reshape", x.location, [&] {
    std::vector<Input> inputs{x};
    const IntegerList list(shape, inputs);
    const auto rule = [list, own = own_axes(x, shape)](const ShapeContext& context) {
      const std::optional<std::vector<Interval>> sizes = list.bounds(context);
      return sizes ? reshaped(context.shape(0), *sizes, own) : Shape::unknown_rank();
    };
    const auto given = [list](const Node& node) { return list.sizes(node); };
    return make_node(std::make_shared<Reshape>(rule, given), inputs);
  });
}

Node flatten(const Operand& x, int64_t first, int64_t last) {
  return call("flatten", x.location, [&] {
    return reshape_by({x}, [first, last](const ShapeContext& context) -> Shape {
      if (!context.shape(0).has_rank()) {
        return first == 0 && last == -1 ? Shape{Dim::dynamic()} : Shape::unknown_rank();
      }
      const Shape shape = context.shape(0).rank() == 0 ? Shape{1} : context.shape(0);
      const int begin = normalize_axis(first, shape);
      const int end = normalize_axis(last, shape) + 1;
      if (begin >= end) fail("axis {} comes after axis {} in the shape {}", first, last, shape);
      Dim joined = 1;
      for (int axis = begin; axis < end; ++axis) joined = joined * shape[axis];
      return with_axes_replaced(shape, begin, end, {joined});
    });
  });
}

Node unflatten(const Operand& x, int64_t axis, const Sizes& dims) {
  return call("unflatten", x.location, [&] {
    std::vector<Input> inputs{x};
    const IntegerList list(dims, inputs);
    const auto rule = [list, axis](const ShapeContext& context) {
      const Shape& shape = context.shape(0);
      const std::optional<std::vector<Interval>> sizes = list.bounds(context);
      if (!sizes || !shape.has_rank()) return Shape::unknown_rank();
      const int position = normalize_axis(axis, shape);
      const std::string whole = fmt::format("axis {} of {}", axis, shape);
      return with_axes_replaced(shape, position, position + 1,
                                divide_into(shape[position], *sizes, {}, whole));
    };
    const auto given = [list, axis](const Node& node) {
      const Node& whole = node.inputs()[0];
      Sizes all = list.sizes(node);
      const int position = normalize_axis(axis, whole.shape());
      for (int before = position - 1; before >= 0; --before)
        all.entries.emplace(all.entries.begin(), dim(whole, before));
      for (int after = position + 1; after < whole.shape().rank(); ++after)
        all.entries.emplace_back(dim(whole, after));
      return all;
    };
    return make_node(std::make_shared<Reshape>(rule, given), inputs);
  });
}

Node squeeze(const Operand& x) {
  return call("squeeze", x.location, [&] {
    return reshape_by({x}, [](const ShapeContext& context) -> Shape {
      if (!context.shape(0).has_rank()) return Shape::unknown_rank();
      std::vector<Dim> dims = context.shape(0).dims();
      std::erase(dims, Dim(1));
      const auto may_go = [](const Dim& length) { return length.contains(1); };
      return std::ranges::any_of(dims, may_go) ? Shape::unknown_rank() : Shape(dims);
    });
  });
}

Node squeeze(const Operand& x, const Axes& axes) {
  return call("squeeze", x.location, [&] {
    return reshape_along(x, axes, /*squeezes=*/true, [](const Shape& shape, const Extents& listed) {
      const std::vector<bool> removed = axis_mask(listed, shape);
      std::vector<Dim> dims;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (!removed[axis]) dims.push_back(shape[axis]);
        if (removed[axis] && !shape[axis].contains(1)) {
          fail("axis {} of {} does not have length 1", axis, shape);
        }
      }
      return dims;
    });
  });
}

Node expand_dims(const Operand& x, const Axes& axes) {
  return call("expand_dims", x.location,
              [&] { return reshape_along(x, axes, /*squeezes=*/false, with_new_axes); });
}

}  // namespace weft
