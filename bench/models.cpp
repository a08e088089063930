#include <fmt/format.h>

#include "model_parts.h"

namespace bench {
namespace {

using namespace weft;

Node tiny(const Node& x, const Node& y) {
  return reduce_mean(square(Dense("net", {8, 32, 32, 1}, squashed)(x) - y));
}

Loss mlp(const std::vector<int64_t>& widths) {
  return [=](const Node& x, const Node& y) {
    return cross_entropy(Dense("net", widths, rectified)(x), y);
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
  return cross_entropy(Dense("net", {3136, 128, 10}, rectified)(flatten(second, 1)), y);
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
      const Dense mix(name, {width, 4 * width, width},
                      [](const Node& a) { return gelu(a, {.approximate = true}); });
      h += mix(nn::LayerNorm(name + ".norm2", width)(h));
    }
    return cross_entropy(matmul(nn::LayerNorm("norm", width)(h), transpose(tokens.weight)), y);
  };
}

Node pinn(const Node& x, const Node& t) {
  const Node u = Dense("net", {2, 64, 64, 64, 1}, squashed)(concat({x, t}, 1));
  const std::vector<Node> first = gradients(reduce_sum(u), {x, t});
  const Node u_xx = gradients(reduce_sum(first[0]), {x})[0];
  return reduce_mean(square(first[1] + u * first[0] - 0.01 * u_xx));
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
