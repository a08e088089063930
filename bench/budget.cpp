#include "budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "workload.h"

namespace bench {
namespace {

using namespace weft;

constexpr int kLayers = 48;
constexpr int64_t kBatch = 1024;
constexpr int64_t kWidth = 128;

Function residual_step(int64_t memory_budget) {
  const Node x = placeholder("x", {kBatch, kWidth});
  const Node y = placeholder("y", {kBatch, kWidth});
  const nn::Pass pass{.training = true};
  Node stream = x;
  for (int layer = 0; layer < kLayers; ++layer) {
    const auto name = [&](const char* part) { return fmt::format("layer{}.{}", layer, part); };
    Node branch = nn::LayerNorm(name("norm"), kWidth)(stream);
    branch = relu(nn::Linear(name("in"), kWidth, kWidth)(branch));
    branch = nn::Linear(name("out"), kWidth, kWidth)(branch);
    stream = stream + nn::Dropout(name("dropout"), 0.1)(branch, pass);
  }
  const Node loss = reduce_mean(square(stream - y));
  Executor executor({.memory_budget = memory_budget});
  return executor.compile({x, y}, {loss}, Adam().minimize(loss));
}

class Contestant {
 public:
  Contestant(int64_t memory_budget, const std::vector<Tensor>& feeds)
      : step_(residual_step(memory_budget)), feeds_(feeds), first_ms_(timed_step()) {
    for (const KernelProfile& kernel : step_.profile(feeds_, 1).kernels) flops_ += kernel.flops;
  }

  void take_turn() { times_.push_back(timed_step()); }

  int64_t arena_bytes() const { return step_.stats().arena_bytes; }
  double flops() const { return static_cast<double>(flops_); }

  double median_ms() const {
    std::vector<double> sorted = times_;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }

  void print_row(const char* name) const {
    fmt::print("{:10} {:10.1f} {:8} {:8.2f} {:9.1f} {:15.0f} {:12.9g}\n", name,
               static_cast<double>(arena_bytes()) / 1e6, step_.stats().kernels, flops() / 1e9,
               median_ms(), first_ms_, results_[0].item<float>());
  }

 private:
  double timed_step() {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    step_.run(feeds_, results_);
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }

  Function step_;
  std::vector<Tensor> feeds_;
  std::vector<Tensor> results_;
  double first_ms_;
  int64_t flops_ = 0;
  std::vector<double> times_;
};

}  // namespace

void print_budget() {
  constexpr int kTurns = 21;
  const std::vector<Tensor> feeds{normal({kBatch, kWidth}, 1), normal({kBatch, kWidth}, 2)};
  Contestant unlimited(0, feeds);
  Contestant limited(unlimited.arena_bytes() / 3, feeds);
  // They alternate, since the machine's speed drifts.
  for (int turn = 0; turn < kTurns; ++turn) {
    unlimited.take_turn();
    limited.take_turn();
  }

  fmt::print("{} residual layers of width {}, on a batch of {}\n", kLayers, kWidth, kBatch);
  fmt::print("{:10} {:>10} {:>8} {:>8} {:>9} {:>15} {:>12}\n", "Budget", "Arena, MB", "Kernels",
             "GFLOP", "Step, ms", "First step, ms", "Last loss");
  unlimited.print_row("none");
  limited.print_row("a third");
  fmt::print(
      "{:.2f} of the arena, for {:.2f} times the arithmetic and {:.2f} times the time\n",
      static_cast<double>(limited.arena_bytes()) / static_cast<double>(unlimited.arena_bytes()),
      limited.flops() / unlimited.flops(), limited.median_ms() / unlimited.median_ms());
}

}  // namespace bench
