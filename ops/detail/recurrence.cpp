#include <weft/graph/compute_context.h>
#include <weft/graph/permutation.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/recurrence.h>
#include <weft/ops/detail/reduced_axes.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

Node recurrence(const Node& a, const Node& b, const Axes& axes, bool reverse, int first);

/// `y[i + 1] = a[i] * y[i] + b[i]` from `y[0] = first`. Its gradient is the same recurrence run
/// backwards, so products get derivatives of every order without a division.
class Recurrence final : public Op {
 public:
  Recurrence(ReducedAxes axes, bool reverse, int first)
      : axes_(std::move(axes)), reverse_(reverse), first_(first) {}

  std::string name() const override { return "Recurrence"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    axes_.mask(context);
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& input = context.input(0);
    if (input.size() == 0) return input;
    // As a matrix with one line per row.
    const std::vector<bool> mask = *axes_.mask(context.types());
    std::vector<int> order(mask.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(), [&](int axis) { return !mask[axis]; });
    int64_t length = 1;
    for (int axis = 0; axis < input.rank(); ++axis) length *= mask[axis] ? input.dims[axis] : 1;
    const Extents dims{input.size() / length, length};
    const auto directed = [&](const View& lines) { return reverse_ ? lines.flip(1) : lines; };
    const auto all_but_last = [&](const View& x) {
      return directed(context.reshape(x.transpose(order), dims)).slice(1, 0, length - 1);
    };

    const View a = all_but_last(input);
    View b = all_but_last(context.input(1));
    if (first_ != 0) {
      const Expr is_first = Expr(context.iota(length - 1, DType::i64)) == 0;
      b = context.map(b.dims, where(is_first, Expr(a) * first_ + b, b));
    }
    const View lines = context.allocate(dims, input.dtype);
    context.store(directed(lines).slice(1, 0, 1), first_, Write::replace);
    context.store(directed(lines).slice(1, 1, length - 1), context.scan(a, b, 1), Write::replace);

    return lines.reshape(input.transpose(order).dims)->transpose(inverse_of(order));
  }

  Nodes gradient(const GradientContext& context) const override {
    const Node later =
        recurrence(context.input(0), context.grad(), axes_.axes(context), !reverse_, 0);
    return {chain(later, context.output()), later};
  }

 private:
  ReducedAxes axes_;
  bool reverse_;
  int first_;
};

Node recurrence(const Node& a, const Node& b, const Axes& axes, bool reverse, int first) {
  std::vector<Input> inputs{a, b};
  const ReducedAxes along(axes, inputs);
  return make_node(std::make_shared<Recurrence>(along, reverse, first), inputs);
}

}  // namespace

Node product_of_earlier(const Node& x, const Axes& axes, bool reverse) {
  // Adding -0, unlike 0, keeps the sign of a zero.
  return recurrence(x, full_like(x, -0.0), axes, reverse, 1);
}

Node sum_of_earlier(const Node& x, const Axes& axes, bool reverse) {
  return recurrence(ones_like(x), x, axes, reverse, 0);
}

Node weighted_sum_of_earlier(const Node& terms, const Node& factors, const Axes& axes,
                             bool reverse) {
  return recurrence(factors, terms, axes, reverse, 0);
}

}  // namespace weft::detail
