// Weft's side of layer_cases.py.
#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

constexpr DType kF64 = DType::f64;

struct Model {
  nn::Conv2d conv{
      "conv", 2, 6, {3, 2}, {.stride = {1, 2}, .padding = 1, .groups = 2, .dtype = kF64}};
  nn::BatchNorm batch{"batch", 6, {.momentum = 0.3, .dtype = kF64}};
  nn::ConvTranspose2d up{"up", 6, 4, 2, {.stride = 2, .dtype = kF64, .output_padding = 1}};
  nn::Conv1d line{"line", 4, 8, 3, {.dilation = 2, .dtype = kF64}};
  nn::ConvTranspose1d back{"back", 8, 8, 2, {.dtype = kF64}};
  nn::Embedding table{"table", 5, 8, {.dtype = kF64}};
  nn::LayerNorm norm{"norm", 8, {.dtype = kF64}};
  nn::MultiheadAttention attend{"attend", 8, 2, {.dtype = kF64}};
  nn::RmsNorm rms{"rms", 8, {.dtype = kF64}};
  nn::Linear out{"out", 8, 3, {.dtype = kF64}};

  Node operator()(const Node& images, const Node& tokens, nn::Pass& pass) const {
    const Node x = up(tanh(batch(conv(images), pass)));
    const Node memory = swapaxes(back(line(flatten(x, 2))), 1, 2);
    Node words = norm(table(tokens));
    words += attend(words);
    return out(rms(attend(words, memory, memory)));
  }
};

std::vector<Tensor> layers(const Script& script) {
  const Model model;
  const Node images = constant(script.feeds[0]);
  const Node tokens = constant(script.feeds[1]);
  nn::Pass training{.training = true};
  const Node loss = reduce_mean(square(model(images, tokens, training)));
  const Function step = script.executor.compile(
      {}, {}, training.updates + Sgd({.learning_rate = 0.1}).minimize(loss));
  for (int count = 0; count < 3; ++count) step();
  nn::Pass inference;
  std::vector<Tensor> results{script.executor.evaluate(model(images, tokens, inference))};
  const State state = script.executor.state();
  for (const Json& name : script.settings.at("entries"))
    results.push_back(state.at(name).astype(kF64));
  return results;
}

}  // namespace

ScriptTable layer_scripts() { return {{"layers", layers}}; }

}  // namespace oracle
