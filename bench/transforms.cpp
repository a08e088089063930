#include "model_parts.h"

namespace bench {
namespace {

using namespace weft;

using Nodes = std::vector<Node>;

Node lstm(const Node& x, const Node& y) {
  const Node last = nn::Lstm("rnn", 32, 128)(x).h;
  return cross_entropy(linear("head", 128, 10)(squeeze(last, 0)), y);
}

Function ode(Executor& executor, const Nodes& inputs) {
  constexpr double kStep = 1e-3;
  const Dense slope("net", {2, 32, 2}, squashed);
  const auto runge_kutta = [&](const Nodes& carry, const Nodes& /*x*/) {
    const Node& u = carry[0];
    const Node a = slope(u);
    const Node b = slope(u + kStep / 2 * a);
    const Node c = slope(u + kStep / 2 * b);
    const Node d = slope(u + kStep * c);
    return ScanResult{.carry = {u + kStep / 6 * (a + 2 * b + 2 * c + d)}};
  };
  const Node loss = reduce_mean(square(scan(runge_kutta, inputs, {}, {.length = 2000}).carry[0]));
  return executor.compile(inputs, {loss}, Adam({.learning_rate = 1e-3}).minimize(loss));
}

Function network_jacobian(Executor& executor, const Nodes& inputs) {
  const Node y = Dense("net", {256, 512, 512, 256}, squashed)(inputs[0]);
  return executor.compile(inputs, jacobian(y, inputs));
}

Function per_example(Executor& executor, const Nodes& inputs) {
  const Dense net("net", {784, 256, 128, 10}, rectified);
  const auto of_one = [&](const Nodes& example) {
    const Node loss = cross_entropy(net(example[0]), example[1]);
    return gradients(loss, trainable_variables(loss));
  };
  return executor.compile(inputs, vmap(of_one, inputs));
}

}  // namespace

std::vector<Workload> transforms() {
  return {training("lstm", lstm, normal({200, 16, 32}), labels({16}, 10)),
          {"ode",
           [] {
             return std::vector{normal({16, 2})};
           },
           ode},
          {"jacobian", [] { return std::vector{normal({256})}; }, network_jacobian},
          {"per_example",
           [] {
             return std::vector{normal({128, 784}), labels({128}, 10)};
           },
           per_example}};
}

}  // namespace bench
