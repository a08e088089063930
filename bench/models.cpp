#include <fmt/format.h>

#include <cmath>

#include "workload.h"

namespace bench {
namespace {

using namespace weft;

Tensor labels(const Shape& shape, int classes, uint64_t seed = 1) {
  return init::uniform(0, classes)(shape, DType::f64, seed).astype(DType::i64);
}

Initializer by_fan_in(int64_t fan_in) { return init::normal(0, 1 / std::sqrt(fan_in)); }

nn::Linear linear(const std::string& name, int64_t in, int64_t out) {
  return {name, in, out, {.weight_init = by_fan_in(in), .bias_init = init::zeros()}};
}

// Linear layers of these widths, with an activation between each two.
Node dense(const std::string& name, Node x, const std::vector<int64_t>& widths,
           const std::function<Node(const Node&)>& activation) {
  for (size_t layer = 1; layer < widths.size(); ++layer) {
    if (layer > 1) x = activation(x);
    x = linear(fmt::format("{}.{}", name, layer), widths[layer - 1], widths[layer])(x);
  }
  return x;
}

Node rectified(const Node& x) { return relu(x); }
Node squashed(const Node& x) { return tanh(x); }

Node tiny(const Node& x, const Node& y) {
  return reduce_mean(square(dense("net", x, {8, 32, 32, 1}, squashed) - y));
}

Node mlp(const Node& x, const Node& y) {
  return cross_entropy(dense("net", x, {784, 256, 128, 10}, rectified), y);
}

Node pinn(const Node& x, const Node& t) {
  const Node u = dense("net", concat({x, t}, 1), {2, 64, 64, 64, 1}, squashed);
  const std::vector<Node> first = gradients(reduce_sum(u), {x, t});
  const Node u_xx = gradients(reduce_sum(first[0]), {x})[0];
  return reduce_mean(square(first[1] + u * first[0] - 0.01 * u_xx));
}

Workload training(const std::string& name, Node (*loss_of)(const Node&, const Node&),
                  const Tensor& first, const Tensor& second) {
  return {name,
          [=] {
            return std::vector{first, second};
          },
          [loss_of](Executor& executor, const std::vector<Node>& inputs) {
            const Node loss = loss_of(inputs[0], inputs[1]);
            return executor.compile(inputs, {loss}, Adam({.learning_rate = 1e-3}).minimize(loss));
          }};
}

}  // namespace

std::vector<Workload> models() {
  return {training("tiny", tiny, normal({16, 8}), normal({16, 1}, 1)),
          training("mlp", mlp, normal({128, 784}), labels({128}, 10)),
          training("pinn", pinn, normal({1024, 1}), normal({1024, 1}, 1))};
}

}  // namespace bench
