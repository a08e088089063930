#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduction_op.h>
#include <weft/ops/detail/squares.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <algorithm>

namespace weft::detail {
namespace {

/// Its inputs are `x` and the divisor.
class DividedSquares final : public Reduction {
 public:
  DividedSquares(ReducedAxes axes, const SquaresOptions& options)
      : Reduction(options.centres ? Reducer::guarded_squared_deviations : Reducer::guarded_squares,
                  std::move(axes), options.keepdims),
        centres_(options.centres),
        takes_root_(options.takes_root) {}

  std::string name() const override { return centres_ ? "SquaredDeviations" : "Squares"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {Reduction::infer_shape(context).shape, context.dtype(1)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const View reduced = context.reduce(reducer(), x.dims, x, *axes().mask(context.types()));
    const Expr guarded = Expr(*reduced.reshape(context.output_dims())).cast(context.output_dtype());
    const Expr divisor = context.input(1);
    const int64_t count = x.size() / std::max<int64_t>(reduced.size(), 1);
    const Expr terms_per_divisor = count / divisor;
    const Expr holds_root_of_mean = guarded < 0;
    if (takes_root_) {
      return context.map(
          where(holds_root_of_mean, -guarded * sqrt(terms_per_divisor), sqrt(guarded / divisor)));
    }
    return context.map(
        where(holds_root_of_mean, guarded * terms_per_divisor * guarded, guarded / divisor));
  }

  Nodes gradient(const GradientContext& context) const override {
    const Axes along = axes().axes(context);
    const Node& divisor = context.input(1);
    const Node x = cast(context.input(0), divisor.dtype());
    // Centring twice removes the rounding error of the first mean, which matters far from 0, and
    // halves are never too far apart to subtract.
    const auto centred = [&](const Node& values) {
      return values - reduce_mean(values, along, {.keepdims = true});
    };
    const Node terms = centres_ ? centred(centred(x * 0.5)) : x;
    const Node weight = spread(context, context.grad()) * (centres_ ? 2 : 1);
    const Node gradient = takes_root_ ? gradient_of_root(context, terms, weight)
                                      : chain(weight * (2 / divisor), terms);
    return {cast(gradient, context.input(0).dtype())};
  }

 private:
  // Where the root itself overflows, that of the mean still gives the direction.
  Node gradient_of_root(const GradientContext& context, const Node& terms,
                        const Node& weight) const {
    const Axes along = axes().axes(context);
    const Node& divisor = context.input(1);
    const Node count = cast(reduced_count(terms, along), divisor.dtype());
    const Node root = spread(context, context.output());
    const Node root_of_mean =
        divided_squares(context.input(0), along, count,
                        {.centres = centres_, .takes_root = true, .keepdims = true});
    const Node length = where(root == 0, 1, where(isinf(root), root_of_mean, root));
    const Node own_divisor = where(isinf(root), sqrt(count * divisor), divisor);
    const Node direction = where(isinf(terms), sign(terms) * sqrt(count), terms / length);
    return chain(where(root == 0, 0, weight / own_divisor), direction);
  }

  bool centres_;
  bool takes_root_;
};

}  // namespace

Node divided_squares(const Node& x, const Axes& axes, const Node& divisor,
                     const SquaresOptions& options) {
  std::vector<Input> inputs{x, divisor};
  const ReducedAxes along(axes, inputs);
  return make_node(std::make_shared<DividedSquares>(along, options), inputs);
}

}  // namespace weft::detail
