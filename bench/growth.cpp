// Jobs whose cost could grow faster than they do. Ten times the size may take fifteen times as
// long.
#include "growth.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <limits>

#include "workload.h"

namespace bench {
namespace {

using namespace weft;

using Nodes = std::vector<Node>;
/// The part of a case that is timed.
using Job = std::function<void()>;

// One thread, so that the process's time holds no waiting.
Function compiled(const Nodes& inputs, const Nodes& outputs, const Updates& updates = {}) {
  return Executor({.threads = 1}).compile(inputs, outputs, updates);
}

Job first_step(const Nodes& outputs) {
  return [=] { compiled({}, outputs)(); };
}

Job later_step(const Function& step, const std::vector<Tensor>& feeds = {}) {
  return [step, feeds, results = step(feeds)]() mutable { step.run(feeds, results); };
}

Node random_variable(const std::string& name, const Shape& shape) {
  return variable(name, normal(shape));
}

int64_t side_of(int64_t area) { return std::llround(std::sqrt(area)); }

Job repeated_gradients(int64_t rounds) {
  return [=] {
    Node h = placeholder("h", {8});
    for (int64_t round = 0; round < rounds; ++round) {
      h = h - 0.1 * gradients(reduce_sum(square(tanh(h))), {h})[0];
    }
  };
}

Job minimize_by_layer(int64_t layers) {
  std::vector<nn::Conv2d> convolutions;
  Node h = constant(normal({4, 8, 16, 16}));
  for (int64_t layer = 0; layer < layers; ++layer) {
    convolutions.push_back(nn::Conv2d(fmt::format("conv{}", layer), 8, 8, 3, {.padding = 1}));
    h = h + tanh(convolutions.back()(h));
  }
  const Node loss = reduce_mean(square(h));
  const Sgd sgd;
  Updates updates;
  for (const nn::Conv2d& layer : convolutions) {
    updates += sgd.minimize(loss, {layer.weight, layer.bias});
  }
  return later_step(compiled({}, {loss}, updates));
}

Job wide_kernel(int64_t taps) {
  const int64_t side = side_of(taps);
  const Node x = random_variable("x", {2, 8, side, side});
  const Node y = conv2d(x, random_variable("w", {8, 8, side, side}));
  return later_step(compiled({}, vjp(y, {x}, random_variable("seed", y.shape()))));
}

Job long_stride(int64_t area) {
  const Node x = constant(normal({1, 1, 2, 2}));
  const Node w = constant(normal({1, 1, 3, 3}));
  return first_step({conv_transpose2d(x, w, {.stride = side_of(area)})});
}

Job many_parts(int64_t parts) {
  return [=] { compiled({}, split(random_variable("x", {parts}), parts))(); };
}

Job rows_of_table(int64_t entries) {
  const nn::Embedding table("table", entries, 64, {.weight_init = init::ones()});
  const Node loss = reduce_sum(square(table(arange(32))));
  return later_step(compiled({}, {loss}, Sgd().minimize(loss)));
}

Job many_feeds(int64_t count) {
  Nodes inputs;
  Nodes outputs;
  std::vector<Tensor> feeds;
  for (int64_t index = 0; index < count; ++index) {
    inputs.push_back(placeholder(fmt::format("x{}", index), {4}));
    outputs.push_back(inputs.back() + 1);
    feeds.push_back(Tensor::zeros({4}));
  }
  return later_step(compiled(inputs, outputs), feeds);
}

Job many_fed_sizes(int64_t count) {
  const Node length = placeholder("length", {}, DType::i64);
  Node total = constant(Tensor::zeros({}, DType::i64));
  for (int64_t index = 0; index < count; ++index)
    total = total + reduce_sum(arange(length + index % 7));
  return [=] { compiled({length}, {total})({Tensor::full({}, 3, DType::i64)}); };
}

// Of 2 by 2 matrices, where `subscripts(i)` has the two labels of each.
Job einsum_with_gradients(int64_t count, const std::function<std::string(int64_t)>& subscripts) {
  std::string equation;
  Nodes operands;
  for (int64_t index = 0; index < count; ++index) {
    if (index > 0) equation += ',';
    equation += subscripts(index);
    operands.push_back(constant(normal({2, 2}, index)));
  }
  return [=] { compiled({}, gradients(einsum(equation + "->", operands), operands))(); };
}

Job einsum_chain(int64_t count) {
  const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return einsum_with_gradients(count, [&](int64_t index) { return letters.substr(index, 2); });
}

Job einsum_alike(int64_t count) {
  return einsum_with_gradients(count, [](int64_t /*index*/) { return "ij"; });
}

// Only the plan of a training step, since running it does take longer with more steps.
Job loop_plan(int64_t steps) {
  const nn::Linear slope("slope", 32, 32);
  const auto body = [&](const Nodes& carry, const Nodes& /*x*/) {
    return ScanResult{.carry = {carry[0] + 1e-3 * tanh(slope(carry[0]))}};
  };
  const Node last = scan(body, {constant(normal({4, 32}))}, {}, {.length = steps}).carry[0];
  const Updates updates = Adam().minimize(reduce_mean(square(last)));
  return [=] { compiled({}, {}, updates).describe_plan({}); };
}

struct GrowthCase {
  const char* name;
  int64_t size;  ///< The smaller one.
  Job (*prepare)(int64_t size);
};

constexpr GrowthCase kGrowthCases[] = {
    {"Building a loop of gradients, by rounds", 100, repeated_gradients},
    {"A step with one minimize for each layer, by layers", 4, minimize_by_layer},
    {"A convolution's input gradient, by taps", 490, wide_kernel},
    {"Planning conv_transpose2d, by the stride's square", 100000, long_stride},
    {"Planning a split, by parts", 1000, many_parts},
    {"Plain SGD on 32 rows, by the table's rows", 100000, rows_of_table},
    {"Function::run, by feeds and as many outputs", 1000, many_feeds},
    {"Planning with sizes that are fed, by sizes", 100, many_fed_sizes},
    {"Planning a chain's einsum and gradients, by operands", 5, einsum_chain},
    {"The same with equal subscripts, by operands", 100, einsum_alike},
};

// The processor's time for one run, from the fastest of a few rounds.
double milliseconds_for(const Job& job) {
  constexpr int kRounds = 5;
  constexpr std::clock_t kLeastTicks = CLOCKS_PER_SEC / 50;
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kRounds; ++round) {
    const std::clock_t start = std::clock();
    int runs = 0;
    for (; std::clock() - start < kLeastTicks; ++runs) job();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    best = std::min(best, 1000 * seconds / std::max(runs, 1));
  }
  return best;
}

}  // namespace

void print_growth() {
  constexpr int64_t kFactor = 10;
  constexpr double kLargestRatio = 15;
  fmt::print("\n{:<54}{:>8}{:>10}{:>10}{:>10}{:>7}\n", "Growth", "size", "ms", "size", "ms",
             "ratio");
  for (const auto& [name, size, prepare] : kGrowthCases) {
    const double small = milliseconds_for(prepare(size));
    const double large = milliseconds_for(prepare(kFactor * size));
    const double ratio = large / small;
    fmt::print("{:<54}{:8}{:10.3f}{:10}{:10.3f}{:7.1f}{}\n", name, size, small, kFactor * size,
               large, ratio, ratio > kLargestRatio ? fmt::format("  over {}", kLargestRatio) : "");
  }
  fmt::print("\nPlanning a loop and its gradient\n");
  for (const int64_t steps : {100, 100000})
    fmt::print("{:8} steps {:8.3f} ms\n", steps, milliseconds_for(loop_plan(steps)));
}

}  // namespace bench
