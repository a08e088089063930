#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/permutation.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/transpose.h>

#include <algorithm>
#include <numeric>

namespace weft {

using namespace detail;

namespace {

/// Rearranges the axes 0, 1, ... of a shape. It runs once the rank is known.
using Reorder = std::function<void(std::vector<int>& axes, const Shape& shape)>;

class Transpose final : public DescribedOp {
 public:
  Transpose(Reorder reorder, bool inverse) : reorder_(std::move(reorder)), inverse_(inverse) {}

  std::string name() const override { return "Transpose"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape& shape = context.shape(0);
    if (!shape.has_rank()) return {shape, context.dtype(0)};
    std::vector<Dim> dims;
    for (const int axis : order_for(shape)) dims.push_back(shape[axis]);
    return {dims, context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    return context.input(0).transpose(order_for(context.types().shape(0)));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {make_node(std::make_shared<Transpose>(reorder_, !inverse_), {context.grad()})};
  }

  Description describe(const Node& node) const override {
    return described::Transpose{order_for(node.inputs()[0].shape())};
  }

 private:
  std::vector<int> order_for(const Shape& shape) const {
    std::vector<int> order(shape.rank());
    std::iota(order.begin(), order.end(), 0);
    reorder_(order, shape);
    return inverse_ ? detail::inverse_of(order) : order;
  }

  Reorder reorder_;
  bool inverse_;
};

Node reordered(const char* function, const Operand& x, Reorder reorder) {
  return detail::call(function, x.location, [&] {
    return make_node(std::make_shared<Transpose>(std::move(reorder), false), {x});
  });
}

}  // namespace

Node transpose(const Operand& x) {
  return reordered("transpose", x,
                   [](std::vector<int>& axes, const Shape&) { std::ranges::reverse(axes); });
}

Node transpose(const Operand& x, const std::vector<int64_t>& order) {
  return reordered("transpose", x, [order](std::vector<int>& axes, const Shape& shape) {
    if (order.size() != axes.size()) {
      detail::fail("{{{}}} does not list every axis of {}", fmt::join(order, ", "), shape);
    }
    axis_mask(order, shape);
    for (size_t i = 0; i < order.size(); ++i) axes[i] = normalize_axis(order[i], shape);
  });
}

Node swapaxes(const Operand& x, int64_t a, int64_t b) {
  return reordered("swapaxes", x, [a, b](std::vector<int>& axes, const Shape& shape) {
    std::swap(axes[normalize_axis(a, shape)], axes[normalize_axis(b, shape)]);
  });
}

Node moveaxis(const Operand& x, int64_t source, int64_t destination) {
  return reordered("moveaxis", x, [=](std::vector<int>& axes, const Shape& shape) {
    const int moved = normalize_axis(source, shape);
    std::erase(axes, moved);
    axes.insert(axes.begin() + normalize_axis(destination, shape), moved);
  });
}

}  // namespace weft
