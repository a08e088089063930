#include "workload.h"

namespace bench {
namespace {

using namespace weft;

constexpr int64_t kPoints = 1000;

// The value and the gradient of a Gaussian process's negative log marginal likelihood.
Function marginal_likelihood(Executor& executor, const std::vector<Node>& inputs) {
  const Node& x = inputs[0];
  const Node logs = variable("logs", Tensor::of<double>({3}, {-1, 0, -1}));
  const auto setting = [&](int64_t index) { return exp(select(logs, 0, index)); };
  const Node distances = (expand_dims(x, 1) - x) / setting(0);
  const Node factor = linalg::cholesky(square(setting(1)) * exp(-0.5 * square(distances)) +
                                       square(setting(2)) * eye(kPoints, DType::f64));
  const Node loss = 0.5 * reduce_sum(square(linalg::solve_triangular(factor, inputs[1]))) +
                    reduce_sum(log(diagonal(factor)));
  return executor.compile(inputs, {loss, gradients(loss, {logs})[0]});
}

std::vector<Tensor> random_points() {
  return {normal({kPoints}, 1).astype(DType::f64), normal({kPoints}, 2).astype(DType::f64)};
}

}  // namespace

std::vector<Workload> science() {
  return {{"gaussian_process", random_points, marginal_likelihood}};
}

}  // namespace bench
