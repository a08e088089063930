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

}  // namespace

OpCases loss_cases() {
  const OpInput cube{{2, 3, 4}};
  const std::vector<OpInput> classified{cube, integers({2, 3}, 0, 4)};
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
  };
}

}  // namespace weft
