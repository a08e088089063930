#include <weft/weft.h>

#include <iostream>

using namespace weft;

int main() {
  const Node x = placeholder("x", {Dim::dynamic(1, 512), 2});
  const Node y = placeholder("y", {Dim::dynamic(1, 512)}, DType::i64);
  const Node hidden = tanh(nn::Linear("fc1", 2, 16)(x));
  const Node loss = cross_entropy(nn::Linear("fc2", 16, 2)(hidden), y);

  Executor executor({.seed = 1});
  const Adam adam({.learning_rate = 0.05});
  const Function step = executor.compile({x, y}, {loss}, adam.minimize(loss));

  const Tensor points = Tensor::of<float>({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1});
  const Tensor labels = Tensor::of<int64_t>({4}, {0, 1, 1, 0});
  for (int i = 0; i < 200; ++i) step({points, labels});
  std::cout << "loss " << step({points, labels})[0].item<float>() << '\n';
}
