#include "model_parts.h"

#include <fmt/format.h>

#include <cmath>

namespace bench {

using namespace weft;

Tensor labels(const Shape& shape, int classes, uint64_t seed) {
  return init::uniform(0, classes)(shape, DType::f64, seed).astype(DType::i64);
}

Initializer by_fan_in(int64_t fan_in) { return init::normal(0, 1 / std::sqrt(fan_in)); }

nn::Linear linear(const std::string& name, int64_t in, int64_t out) {
  return {name, in, out, {.weight_init = by_fan_in(in), .bias_init = init::zeros()}};
}

Dense::Dense(const std::string& name, const std::vector<int64_t>& widths, Activation between)
    : activation(std::move(between)) {
  for (size_t layer = 1; layer < widths.size(); ++layer) {
    layers.push_back(linear(fmt::format("{}.{}", name, layer), widths[layer - 1], widths[layer]));
  }
}

Node Dense::operator()(Node x) const {
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    x = layers[layer](layer > 0 ? activation(x) : x);
  }
  return x;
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

}  // namespace bench
