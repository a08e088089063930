#include <weft/onnx/load/ops/common.h>

namespace weft::detail::onnx {
namespace {

// The classes are on axis 1.
Node weighted_loss(Call& c, const Node& log_probabilities) {
  const Node labels = as_index(c[1]);
  const auto* ignored = c.find<int64_t>("ignore_index");
  const Node counts =
      ignored != nullptr ? labels != *ignored : full(shape_of(labels), true, DType::boolean);
  const Node classes = where(counts, labels, 0);
  const Node picked = squeeze(take_along_axis(log_probabilities, expand_dims(classes, 1), 1), 1);
  const Node weights =
      c.has(2) ? where(counts, gather(widened(c[2]), classes), 0) : cast(counts, picked.dtype());
  Node loss = where(counts, -picked * weights, 0);
  const std::string_view reduction = c.choice("reduction", {"mean", "sum", "none"});
  if (reduction != "none") loss = reduce_sum(loss);
  return cast(reduction == "mean" ? loss / reduce_sum(weights) : loss, c[0].dtype());
}

Nodes cross_entropy_of(Call& c) {
  const Node log_probabilities = precise_log_softmax(c[0], 1);
  return {weighted_loss(c, log_probabilities), cast(log_probabilities, c[0].dtype())};
}

}  // namespace

OpEntries loss_ops() {
  return {
      {"NegativeLogLikelihoodLoss",
       Effect::other,
       [](Call& c) { return weighted_loss(c, widened(c[0])); },
       {2}},
      {"SoftmaxCrossEntropyLoss", Effect::other, cross_entropy_of, {2}},
  };
}

}  // namespace weft::detail::onnx
