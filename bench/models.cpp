#include <fmt/format.h>

#include <cmath>

#include "workload.h"

namespace bench {
namespace {

using namespace weft;

using Loss = std::function<Node(const Node&, const Node&)>;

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

Loss mlp(const std::vector<int64_t>& widths) {
  return [=](const Node& x, const Node& y) {
    return cross_entropy(dense("net", x, widths, rectified), y);
  };
}

struct Convolution {
  int64_t channels;
  int64_t size;
  int64_t stride = 1;
  int64_t groups = 1;

  Node operator()(const std::string& name, const Node& x) const {
    const int64_t in = x.shape()[1].value();
    return relu(nn::Conv2d(name, in, channels, size,
                           {.stride = stride,
                            .padding = size / 2,
                            .groups = groups,
                            .weight_init = by_fan_in(size * size * in / groups),
                            .bias_init = init::zeros()})(x));
  }
};

Node cnn(const Node& x, const Node& y) {
  const Node first = max_pool2d(Convolution{32, 3}("conv1", x), 2);
  const Node second = max_pool2d(Convolution{64, 3}("conv2", first), 2);
  return cross_entropy(dense("net", flatten(second, 1), {3136, 128, 10}, rectified), y);
}

Loss convolutions(const std::vector<Convolution>& layers) {
  return [=](Node x, const Node& y) {
    for (size_t i = 0; i < layers.size(); ++i) x = layers[i](fmt::format("conv{}", i), x);
    return cross_entropy(linear("out", layers.back().channels, 10)(reduce_mean(x, {2, 3})), y);
  };
}

Loss gpt(int layers, int64_t width, int64_t vocabulary) {
  return [=](const Node& x, const Node& y) {
    const nn::EmbeddingOptions small{.weight_init = init::normal(0, 0.02)};
    const nn::Embedding tokens("tokens", vocabulary, width, small);
    Node h = tokens(x) + nn::Embedding("positions", x.shape()[1].value(), width, small).weight;
    for (int layer = 0; layer < layers; ++layer) {
      const std::string name = fmt::to_string(layer);
      const nn::MultiheadAttention attend(name + ".attention", width, 4,
                                          {.weight_init = by_fan_in(width)});
      h += attend(nn::LayerNorm(name + ".norm1", width)(h), {.causal = true});
      h += dense(name, nn::LayerNorm(name + ".norm2", width)(h), {width, 4 * width, width},
                 [](const Node& a) { return gelu(a, {.approximate = true}); });
    }
    return cross_entropy(matmul(nn::LayerNorm("norm", width)(h), transpose(tokens.weight)), y);
  };
}

Node pinn(const Node& x, const Node& t) {
  const Node u = dense("net", concat({x, t}, 1), {2, 64, 64, 64, 1}, squashed);
  const std::vector<Node> first = gradients(reduce_sum(u), {x, t});
  const Node u_xx = gradients(reduce_sum(first[0]), {x})[0];
  return reduce_mean(square(first[1] + u * first[0] - 0.01 * u_xx));
}

Workload training(const std::string& name, const Loss& loss_of, const Tensor& first,
                  const Tensor& second) {
  return {name,
          [=] {
            return std::vector{first, second};
          },
          [loss_of](Executor& executor, const std::vector<Node>& inputs) {
            const Node loss = loss_of(inputs[0], inputs[1]);
            return executor.compile(inputs, {loss}, Adam({.learning_rate = 1e-3}).minimize(loss));
          },
          loss_of};
}

}  // namespace

std::vector<Workload> models() {
  return {training("tiny", tiny, normal({16, 8}), normal({16, 1}, 1)),
          training("mlp", mlp({784, 256, 128, 10}), normal({128, 784}), labels({128}, 10)),
          training("cnn", cnn, normal({64, 1, 28, 28}), labels({64}, 10)),
          training("gpt", gpt(4, 128, 256), labels({12, 64}, 256), labels({12, 64}, 256, 2)),
          training("pinn", pinn, normal({1024, 1}), normal({1024, 1}, 1)),
          // Sizes that fit no vector and no block.
          training("mlp_odd", mlp({333, 100, 333, 10}), normal({37, 333}), labels({37}, 10)),
          training("mlp_single", mlp({784, 256, 128, 10}), normal({1, 784}), labels({1}, 10)),
          training("cnn_strided", convolutions({{20, 5, 2}, {50, 3, 2}, {100, 3, 2}}),
                   normal({37, 3, 65, 65}), labels({37}, 10)),
          training("cnn_depthwise",
                   convolutions({{48, 3}, {48, 3, 1, 48}, {100, 1}, {100, 3, 2, 100}, {100, 1}}),
                   normal({16, 3, 32, 32}), labels({16}, 10)),
          training("gpt_long", gpt(2, 100, 333), labels({3, 512}, 333), labels({3, 512}, 333, 2))};
}

Workload thin_transformer(int layers) {
  return training("thin", gpt(layers, 8, 8), labels({2, 4}, 8), labels({2, 4}, 8, 2));
}

}  // namespace bench
