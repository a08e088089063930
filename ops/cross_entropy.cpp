#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/index_checks.h>
#include <weft/ops/detail/softmax_terms.h>
#include <weft/ops/gather.h>
#include <weft/ops/logic.h>
#include <weft/ops/losses.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/softmax.h>

namespace weft {

using namespace detail;

namespace {

/// The loss of each sample.
class CrossEntropy final : public Op {
 public:
  std::string name() const override { return "CrossEntropy"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_dtype(context.dtype(0), DTypes::floats);
    const Shape& logits = context.shape(0);
    if (!logits.has_rank()) return {context.shape(1), context.dtype(0)};
    const int rank = logits.rank();
    const std::optional<Shape> samples =
        rank > 0 ? unify(with_axes_replaced(logits, rank - 1, rank, {}), context.shape(1))
                 : std::nullopt;
    if (!samples) {
      fail("the labels {} must have the shape of the logits {} without the last axis",
           context.shape(1), logits);
    }
    return {*samples, context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& logits = context.input(0);
    std::vector<bool> classes(logits.rank());
    classes.back() = true;
    const SoftmaxTerms terms(context, logits, classes);
    const Extents& column = terms.max.dims;
    const View labels = checked_in_range(context, context.input(1), 0, logits.dims.back(), "label");
    const View picked = context.gather(logits, *labels.reshape(column), logits.rank() - 1);
    const View losses = context.map(column, Expr(terms.max) - picked + log(Expr(terms.total)));
    return *losses.reshape(context.output_dims());
  }

  Nodes gradient(const GradientContext& context) const override {
    const Node& logits = context.input(0);
    const Node target = one_hot(context.input(1), dim(logits, -1), {logits.dtype()});
    return {chain(expand_dims(context.grad(), -1), softmax(logits) - target)};
  }
};

}  // namespace

Node cross_entropy(const Operand& logits, const Node& labels, const CrossEntropyOptions& options) {
  return call("cross_entropy", logits.location, [&] {
    require_indices(labels.dtype(), "labels");
    const double smoothing = options.label_smoothing;
    if (!(smoothing >= 0 && smoothing <= 1)) fail("label_smoothing {} is not in [0, 1]", smoothing);
    return in_arithmetic_dtype(logits, [&](const Node& wide) {
      const Node classes = cast(labels, DType::i64);
      const Node counts = classes != options.ignore_index;
      Node losses = make_node(std::make_shared<CrossEntropy>(), {wide, where(counts, classes, 0)});
      if (smoothing > 0) {
        losses = (1 - smoothing) * losses - smoothing * reduce_mean(log_softmax(wide), -1);
      }
      losses = where(counts, losses, 0);
      if (options.reduction == LossReduction::none) return losses;
      if (options.reduction == LossReduction::sum) return reduce_sum(losses);
      // Divided first, since the sum may overflow where the mean does not.
      return reduce_sum(losses / maximum(reduce_sum(counts, {.dtype = wide.dtype()}), 1));
    });
  });
}

}  // namespace weft
