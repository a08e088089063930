// A few training steps of each benchmark model, at small sizes, and inference with an imported one.
#include <weft/onnx.h>

#include "cuda/scenarios.h"

namespace weft {
namespace {

using Model = std::function<Node(const Node& x, const Node& y, nn::Pass& pass)>;

struct Input {
  Shape shape;
  int classes = 0;

  Tensor at(uint64_t seed) const {
    return classes > 0 ? random_tensor(shape, seed, DType::i64, 0, classes)
                       : random_tensor(shape, seed);
  }
};

Scenario training(const std::string& name, const Input& first, const Input& second,
                  const Model& model) {
  const auto run = [=](const ExecutorOptions& options) {
    const Node x = placeholder("x", first.shape, first.at(0).dtype());
    const Node y = placeholder("y", second.shape, second.at(0).dtype());
    nn::Pass pass{.training = true};
    const Node loss = model(x, y, pass);
    Executor executor(options);
    // With the usual eps, Adam would blow up the rounding errors of gradients that are really 0.
    const Adam adam({.learning_rate = 0.01, .eps = 1e-3});
    const Function step = executor.compile({x, y}, {loss}, pass.updates + adam.minimize(loss));
    Tensors seen;
    for (uint64_t number = 0; number < 4; ++number)
      seen.push_back(step({first.at(number), second.at(9 + number)})[0]);
    for (const auto& [entry, value] : executor.state()) seen.push_back(value);
    return seen;
  };
  return {name, 2e-5, run};
}

Node dense(Node x, const Extents& widths, Node (*activation)(const Operand&)) {
  for (size_t layer = 1; layer < widths.size(); ++layer) {
    x = nn::Linear("fc" + std::to_string(layer), widths[layer - 1],
                   widths[layer])(layer > 1 ? activation(x) : x);
  }
  return x;
}

Node tiny(const Node& x, const Node& y, nn::Pass& /*pass*/) {
  return mse_loss(dense(x, {8, 32, 32, 1}, tanh), y);
}

Node mlp(const Node& x, const Node& y, nn::Pass& /*pass*/) {
  return cross_entropy(dense(x, {50, 24, 16, 10}, relu), y);
}

Node cnn(const Node& x, const Node& y, nn::Pass& pass) {
  Node h = max_pool2d(relu(nn::Conv2d("conv1", 1, 4, 3, {.padding = 1})(x)), 2);
  h = max_pool2d(
      relu(nn::BatchNorm("norm", 8)(nn::Conv2d("conv2", 4, 8, 3, {.padding = 1})(h), pass)), 2);
  return cross_entropy(dense(flatten(h, 1), {72, 16, 10}, relu), y);
}

Node gpt(const Node& x, const Node& y, nn::Pass& pass) {
  const nn::Embedding tokens("tokens", 20, 16, {.weight_init = init::normal(0, 0.2)});
  Node h = tokens(x) + nn::Embedding("positions", 8, 16).weight;
  h += nn::MultiheadAttention("mix", 16, 2)(nn::LayerNorm("norm1", 16)(h), {.causal = true});
  const auto smooth = [](const Operand& a) { return gelu(a, {.approximate = true}); };
  h += nn::Dropout("drop", 0.2)(dense(nn::LayerNorm("norm2", 16)(h), {16, 64, 16}, smooth), pass);
  return cross_entropy(matmul(nn::LayerNorm("norm", 16)(h), transpose(tokens.weight)), y);
}

Node pinn(const Node& x, const Node& t, nn::Pass& /*pass*/) {
  const Node u = dense(concat({x, t}, 1), {2, 8, 8, 8, 1}, tanh);
  const Nodes slopes = gradients(reduce_sum(u), {x, t});
  return reduce_mean(square(slopes[1] + u * slopes[0] - 0.01 * derivative(slopes[0], x)));
}

// What follows from the weights alone is kept between calls, and made again after a write.
Tensors imported_inference(const ExecutorOptions& options) {
  const Node x = placeholder("x", {2, 8, 6, 6});
  nn::Pass pass{.training = false};
  const Node features = relu(nn::BatchNorm("norm", 8)(nn::Conv2d("conv", 8, 8, 3)(x), pass));
  const TemporaryFolder folder;
  save_onnx(folder / "model.onnx", {x}, {softmax(dense(flatten(features, 1), {128, 10}, relu))},
            Executor());
  const OnnxModel model = load_onnx(folder / "model.onnx");
  Executor executor(options);
  const Function infer = executor.compile(model.inputs, model.outputs);
  Tensors seen;
  for (uint64_t round = 0; round < 3; ++round) {
    for (uint64_t call = 0; call < 2; ++call)
      seen.push_back(infer({random_tensor(x.shape(), call)})[0]);
    for (const Node& weight : trainable_variables(model.outputs[0]))
      executor.set(weight, random_tensor(weight.shape(), round, DType::f32, 0, 0.3));
  }
  EXPECT_GT(infer.stats().derived_bytes, 0);
  return seen;
}

// cuBLAS's manual forbids batches that overlap, without saying whether it means inputs too.
Tensors product_with_a_shared_factor(const ExecutorOptions& options) {
  const Node shared = given(random_tensor({1, 24, 16}, 1));
  const Node each = given(random_tensor({5, 16, 24}, 2));
  return Executor(options).compile({}, {matmul(shared, each), matmul(each, shared)})();
}

}  // namespace

Scenarios model_scenarios() {
  return {training("tiny", {{16, 8}}, {{16, 1}}, tiny),
          training("mlp", {{12, 50}}, {{12}, 10}, mlp),
          training("cnn", {{4, 1, 12, 12}}, {{4}, 10}, cnn),
          training("gpt", {{3, 8}, 20}, {{3, 8}, 20}, gpt),
          training("pinn", {{40, 1}}, {{40, 1}}, pinn),
          {"imported_inference", 2e-5, imported_inference},
          {"product_with_a_shared_factor", 1e-5, product_with_a_shared_factor}};
}

}  // namespace weft
