#include <weft/autodiff/gradients.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/nn/accumulation.h>
#include <weft/nn/init.h>
#include <weft/nn/optimizer_arguments.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>

#include <algorithm>

namespace weft {

using namespace detail;

GradientAccumulator::GradientAccumulator(const AccumulatorOptions& options, SourceLocation location)
    : options_(options) {
  call("GradientAccumulator", location, [&] {
    if (options.batches < 1) fail("batches must be at least 1, not {}", options.batches);
    count_ = variable(options.name + ".count", {}, init::zeros(), {DType::i64, false});
    weight_ = variable(options.name + ".weight", {}, init::zeros(), {DType::f64, false});
  });
}

Updates GradientAccumulator::minimize(const Optimizer& optimizer, const Operand& loss,
                                      const NodeOrNumber& weight) const {
  const Nodes variables = variables_to_train(loss);
  const auto step = [&](const Nodes& means) { return optimizer.apply(variables, means); };
  return apply(variables, gradients(loss, variables), step, weight, loss.location);
}

Updates GradientAccumulator::apply(const std::vector<Node>& variables,
                                   const std::vector<Node>& gradients, const Step& step,
                                   const NodeOrNumber& weight, SourceLocation location) const {
  return call("GradientAccumulator", location, [&] {
    if (!sums_) fail("the accumulator was moved from");
    if (!step) fail("the step is empty");
    const Nodes fitted = fitted_gradients(variables, gradients);
    make_sums(variables);
    // Not ==, for a checkpoint from a run with more batches to a step.
    const Node is_last = count_ + 1 >= options_.batches;
    Updates updates;
    const auto add = [&](const Node& sum, const NodeOrNumber& part) {
      Node total = sum + part;
      updates.push_back({sum, where(is_last, 0, total)});
      return total;
    };

    add(count_, 1);
    const Node share = scalar_weight(weight, "the weight");
    const Node total_weight = add(weight_, share);
    const Node scale = where(total_weight == 0, 0, 1 / total_weight);
    Nodes means;
    for (size_t index = 0; index < variables.size(); ++index) {
      const Node& sum = sums_->at(variables[index]);
      // An empty batch has the weight 0, and may have gradients that are NaN.
      const Node part = chain(cast(share, sum.dtype()), fitted[index]);
      means.push_back(add(sum, part) * cast(scale, sum.dtype()));
    }
    for (const auto& [target, value] : step(means)) {
      updates.push_back({target, where(is_last, value, target)});
    }
    return updates;
  });
}

void GradientAccumulator::make_sums(const std::vector<Node>& variables) const {
  if (sums_->empty()) {
    for (const Node& trained : variables) {
      const VariableOptions options{arithmetic_dtype(trained.dtype()), false,
                                    leaf_info(trained)->persistent};
      (*sums_)[trained] = variable(fmt::format("{}.sum.{}", options_.name, name_of(trained)),
                                   trained.shape(), init::zeros(), options);
    }
  }
  const auto has_sum = [&](const Node& trained) { return sums_->contains(trained); };
  if (variables.size() != sums_->size() || !std::ranges::all_of(variables, has_sum)) {
    fail("'{}' counts the batches of other variables; make another accumulator for these",
         options_.name);
  }
}

}  // namespace weft
