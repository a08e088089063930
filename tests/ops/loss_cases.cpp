#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Array;
using reference::Index;

Array log_softmax_of(const Array& x, const Index& axes) {
  return reference::zip({x, reference::reduce(x, axes, true, reference::logsumexp)},
                        [](const Values& v) { return v[0] - v[1]; });
}

// Of logits (2, 3, classes). Label 1 is the ignored one, if any is.
Array sample_losses(const reference::Arrays& x, double smoothing, bool ignores) {
  const Array logs = log_softmax_of(x[0], {2});
  const Array means = reference::reduce(logs, {2}, false, reference::mean);
  return reference::generate({2, 3}, [&](const Index& i) {
    const auto label = static_cast<int64_t>(x[1](i));
    return ignores && label == 1
               ? 0
               : -(1 - smoothing) * logs({i[0], i[1], label}) - smoothing * means(i);
  });
}

double binary_loss(double p, double target, double pos_weight = 1) {
  return -pos_weight * target * std::log(p) - (1 - target) * std::log(1 - p);
}

double logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

double huber(double error, double delta) {
  return std::abs(error) < delta ? error * error / 2 : delta * (std::abs(error) - delta / 2);
}

using Losses = std::function<Array(const reference::Arrays&)>;

Losses reduced(double (*reduce)(const Values&), const Losses& each) {
  return EXPECTED({{}, {reduce(each(x).values)}});
}

Losses mean_of(const Losses& each) { return reduced(reference::mean, each); }
Losses sum_of(const Losses& each) { return reduced(reference::sum, each); }

}  // namespace

OpCases loss_cases() {
  const OpInput cube{{2, 3, 4}};
  const std::vector<OpInput> classified{cube, integers({2, 3}, 0, 4)};
  const OpInput table{{2, 3}};
  const OpInput chances{{2, 3}, 0.1, 0.9};
  constexpr auto kSum = LossReduction::sum;
  constexpr auto kNone = LossReduction::none;
  return {
      {"softmax",
       {cube},
       BUILD(softmax(x[0])),
       EXPECTED(reference::zip({log_softmax_of(x[0], {2})},
                               [](const Values& v) { return std::exp(v[0]); }))},
      {"log_softmax", {cube}, BUILD(log_softmax(x[0], 1)), EXPECTED(log_softmax_of(x[0], {1}))},
      {"cross_entropy", classified, BUILD(cross_entropy(x[0], x[1])),
       EXPECTED({{}, {reference::mean(sample_losses(x, 0, false).values)}})},
      {"cross_entropy_ignoring", classified, BUILD(cross_entropy(x[0], x[1], {.ignore_index = 1})),
       EXPECTED({{},
                 {reference::sum(sample_losses(x, 0, true).values) /
                  static_cast<double>(6 - std::ranges::count(x[1].values, 1))}})},
      {"cross_entropy_smoothed", classified,
       BUILD(cross_entropy(
           x[0], x[1],
           {.ignore_index = 1, .label_smoothing = 0.2, .reduction = LossReduction::none})),
       EXPECTED(sample_losses(x, 0.2, true))},
      {"mse_loss",
       {table, table},
       BUILD(mse_loss(x[0], x[1])),
       mean_of(EACH(std::pow(x[0] - x[1], 2)))},
      {"l1_loss",
       {table, table},
       BUILD(l1_loss(x[0], x[1], {kSum})),
       sum_of(EACH(std::abs(x[0] - x[1])))},
      {"huber_loss",
       {cube, cube},
       BUILD(huber_loss(x[0], x[1])),
       mean_of(EACH(huber(x[0] - x[1], 1)))},
      {"huber_loss_each",
       {cube, cube},
       BUILD(huber_loss(x[0], x[1], {1.5, kNone})),
       EACH(huber(x[0] - x[1], 1.5))},
      {"binary_cross_entropy",
       {chances, chances},
       BUILD(binary_cross_entropy(x[0], x[1])),
       mean_of(EACH(binary_loss(x[0], x[1])))},
      {"binary_cross_entropy_weighted",
       {chances, chances, positive({2, 1})},
       BUILD(binary_cross_entropy(x[0], x[1], {x[2], kNone})),
       EACH(x[2] * binary_loss(x[0], x[1]))},
      {"binary_cross_entropy_with_logits",
       {table, chances},
       BUILD(binary_cross_entropy_with_logits(x[0], x[1])),
       mean_of(EACH(binary_loss(logistic(x[0]), x[1])))},
      {"binary_cross_entropy_with_logits_weighted",
       {table, chances, positive({2, 1}), positive({3})},
       BUILD(binary_cross_entropy_with_logits(x[0], x[1], {x[2], x[3]})),
       mean_of(EACH(x[2] * binary_loss(logistic(x[0]), x[1], x[3])))},
  };
}

}  // namespace weft
