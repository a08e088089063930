// Times the workloads on the first GPU, one JSON line each. gpu_compare.py sets them beside
// PyTorch.
#include <fmt/format.h>

#include <chrono>

#include "workload.h"

namespace {

using namespace weft;

enum class Kind : uint8_t { small_model, real_model, reduction };

struct Prepared {
  Function function;
  std::vector<Tensor> feeds = {};
  size_t bytes = 0;  // That a reduction reads and writes.
};

// As in the peer, only a real model takes each batch from the host, and a reduction's result stays
// on the device.
Prepared prepare(const bench::Workload& workload, Kind kind) {
  Executor executor({.device = Device::cuda()});
  const std::vector<Tensor> feeds = workload.make_feeds();
  if (kind == Kind::real_model) return {workload.compile_for(executor, feeds), feeds};
  std::vector<Node> inputs;
  size_t bytes = 0;
  for (const Tensor& feed : feeds) {
    inputs.push_back(variable(fmt::format("input{}", inputs.size()), feed, {.trainable = false}));
    bytes += feed.bytes().size();
  }
  if (kind == Kind::small_model) {
    const Node loss = workload.loss(inputs[0], inputs[1]);
    return {executor.compile({}, {loss}, Adam({.learning_rate = 1e-3}).minimize(loss))};
  }
  const Node result = workload.result(inputs[0]);
  const Tensor zeros = Tensor::zeros(result.shape());
  return {executor.compile({}, {}, {{variable("result", zeros), result}}),
          {},
          bytes + zeros.bytes().size()};
}

double seconds_per_step(const Prepared& step, int steps) {
  using Clock = std::chrono::steady_clock;
  std::vector<Tensor> results;
  std::vector<double> times(steps);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    step.function.run(step.feeds, results);
    time = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void print_time(const bench::Workload& workload, Kind kind) {
  const Prepared prepared = prepare(workload, kind);
  const double seconds = seconds_per_step(prepared, kind == Kind::real_model ? 15 : 501);
  fmt::print("{{\"workload\": \"{}\", \"median_us\": {:.1f}, \"bytes\": {}}}\n", workload.name,
             seconds * 1e6, prepared.bytes);
}

void print_profile(const bench::Workload& workload, Kind kind) {
  const Prepared prepared = prepare(workload, kind);
  fmt::print("{}\n{}", workload.name, prepared.function.profile(prepared.feeds, 5).table());
}

}  // namespace

// usage: weft_bench_gpu [--profile] [WORKLOAD ...]
int main(int argc, char** argv) {
  std::vector<std::string> names(argv + 1, argv + argc);
  const auto print = std::erase(names, "--profile") > 0 ? print_profile : print_time;
  std::vector<std::pair<bench::Workload, Kind>> chosen;
  for (const auto& [workloads, kind] : {std::pair(bench::gpu_sizes(), Kind::real_model),
                                        std::pair(bench::models(), Kind::small_model),
                                        std::pair(bench::reductions(), Kind::reduction)}) {
    for (const bench::Workload& workload : workloads) {
      if (names.empty() || std::ranges::count(names, workload.name) > 0)
        chosen.emplace_back(workload, kind);
    }
  }
  if (chosen.size() < names.size()) {
    fmt::print(stderr, "error: not every name is that of a workload\n");
    return 2;
  }
  try {
    for (const auto& [workload, kind] : chosen) {
      print(workload, kind);
      std::fflush(stdout);
    }
  } catch (const Error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
