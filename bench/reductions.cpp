#include "workload.h"

namespace bench {
namespace {

using namespace weft;

Workload reduction(const std::string& name, const Shape& shape,
                   const std::function<Node(const Node&)>& reduce) {
  return {name,
          [shape] { return std::vector{normal(shape)}; },
          [reduce](Executor& executor, const std::vector<Node>& inputs) {
            return executor.compile(inputs, {reduce(inputs[0])});
          },
          {},
          reduce};
}

Workload sum(const std::string& name, const Shape& shape, const Axes& axes) {
  return reduction(name, shape, [axes](const Node& x) { return reduce_sum(x, axes); });
}

}  // namespace

std::vector<Workload> reductions() {
  const Shape square{4096, 4096};
  return {
      sum("sum_all", square, {0, 1}),
      sum("sum_rows", square, 1),
      sum("sum_cols", square, 0),
      sum("sum_nchw", {64, 64, 56, 56}, {0, 2, 3}),
      sum("sum_middle", {256, 256, 256}, 1),
      sum("sum_short_rows", {4194304, 4}, 1),
      sum("sum_few_cols", {4194304, 4}, 0),
      sum("sum_cached", {256, 256}, 1),
      reduction("max_rows", square, [](const Node& x) { return reduce_max(x, 1); }),
      reduction("var_cols", square, [](const Node& x) { return reduce_var(x, 0); }),
      reduction("logsumexp_rows", square, [](const Node& x) { return reduce_logsumexp(x, 1); })};
}

}  // namespace bench
