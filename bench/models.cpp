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

Node conv_pool(const std::string& name, const Node& x, int64_t in, int64_t out) {
  const nn::Conv2d conv(
      name, in, out, 3,
      {.padding = 1, .weight_init = by_fan_in(9 * in), .bias_init = init::zeros()});
  return max_pool2d(relu(conv(x)), 2);
}

Node cnn(const Node& x, const Node& y) {
  const Node features = conv_pool("conv2", conv_pool("conv1", x, 1, 32), 32, 64);
  return cross_entropy(dense("net", flatten(features, 1), {3136, 128, 10}, rectified), y);
}

Node gpt(const Node& x, const Node& y) {
  constexpr int64_t kWidth = 128;
  const nn::EmbeddingOptions small{.weight_init = init::normal(0, 0.02)};
  const nn::Embedding tokens("tokens", 256, kWidth, small);
  Node h = tokens(x) + nn::Embedding("positions", x.shape()[1].value(), kWidth, small).weight;
  for (const std::string name : {"0", "1", "2", "3"}) {
    const nn::MultiheadAttention attend(name + ".attention", kWidth, 4,
                                        {.weight_init = by_fan_in(kWidth)});
    h += attend(nn::LayerNorm(name + ".norm1", kWidth)(h), {.causal = true});
    h += dense(name, nn::LayerNorm(name + ".norm2", kWidth)(h), {kWidth, 4 * kWidth, kWidth},
               [](const Node& a) { return gelu(a, {.approximate = true}); });
  }
  return cross_entropy(matmul(nn::LayerNorm("norm", kWidth)(h), transpose(tokens.weight)), y);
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
          training("cnn", cnn, normal({64, 1, 28, 28}), labels({64}, 10)),
          training("gpt", gpt, labels({12, 64}, 256), labels({12, 64}, 256, 2)),
          training("pinn", pinn, normal({1024, 1}), normal({1024, 1}, 1))};
}

}  // namespace bench
