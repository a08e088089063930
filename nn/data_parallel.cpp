#include <weft/autodiff/gradients.h>
#include <weft/graph/format.h>
#include <weft/nn/data_parallel.h>
#include <weft/nn/optimizer_arguments.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>

#include <algorithm>

namespace weft {

using namespace detail;

DataParallel::DataParallel(const NodeOrNumber& samples, const AllReduceOptions& options)
    : options_(options) {
  call("DataParallel", samples.location, [&] {
    const Node own = stop_gradient(scalar_weight(samples, "the number of samples"));
    const Node all = all_reduce(own);
    share_ = where(all == 0, 0, own / all);
  });
}

Node DataParallel::mean(const Operand& value) const {
  return call("DataParallel::mean", value.location, [&] {
    require_dtype(value.dtype(), DTypes::floats);
    // A rank without samples has the share 0, and may have the mean NaN.
    return in_arithmetic_dtype(value, [&](const Node& wide) {
      return all_reduce(chain(cast(share_, wide.dtype()), wide));
    });
  });
}

// The share comes before the backward pass, since in a batch norm that crosses between ranks.
std::vector<Node> DataParallel::gradients(const Operand& loss,
                                          const std::vector<Node>& variables) const {
  return call("DataParallel::gradients", loss.location, [&] {
    require_dtype(loss.dtype(), DTypes::floats);
    const DType wide = arithmetic_dtype(loss.dtype());
    Nodes sums = weft::gradients(cast(loss, wide) * cast(share_, wide), variables);
    std::ranges::reverse(sums);
    sums = all_reduce(sums, options_);
    std::ranges::reverse(sums);
    return sums;
  });
}

Updates DataParallel::minimize(const Optimizer& optimizer, const Operand& loss) const {
  const Nodes variables = variables_to_train(loss);
  return optimizer.apply(variables, gradients(loss, variables), loss.location);
}

}  // namespace weft
