// Times the workloads. compare.py runs this and sets its figures beside the peers'.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <chrono>
#include <memory>

#include "workload.h"

namespace {

using namespace weft;

// Kept across the repetitions of a workload, so that a model goes on training as the peers' do.
struct Prepared {
  std::string name;
  std::vector<Tensor> feeds;
  std::vector<Tensor> results;
  Function function;
  double first_ms = 0;
};

Prepared prepare(const bench::Workload& workload) {
  Prepared prepared{workload.name, workload.make_feeds(), {}, {}};
  const auto start = std::chrono::steady_clock::now();
  std::vector<Node> inputs;
  for (const Tensor& feed : prepared.feeds) {
    inputs.push_back(
        placeholder(fmt::format("input{}", inputs.size()), feed.shape(), feed.dtype()));
  }
  Executor executor;
  prepared.function = workload.compile(executor, inputs);
  prepared.function.run(prepared.feeds, prepared.results);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  prepared.first_ms = taken.count();
  return prepared;
}

void measure(benchmark::State& state, const bench::Workload& workload, Prepared& current) {
  if (current.name != workload.name) current = prepare(workload);
  for ([[maybe_unused]] const auto iteration : state) {
    current.function.run(current.feeds, current.results);
  }
  size_t bytes = 0;
  for (const auto* tensors : {&current.feeds, &current.results}) {
    for (const Tensor& tensor : *tensors) bytes += tensor.bytes().size();
  }
  state.counters["bytes"] = static_cast<double>(bytes);
  state.counters["first_ms"] = current.first_ms;
  state.counters["kernels"] = static_cast<double>(current.function.stats().kernels);
  state.counters["arena"] = static_cast<double>(current.function.stats().arena_bytes);
  state.counters["live"] = static_cast<double>(current.function.stats().peak_live_bytes);
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kRepetitions = 25;
  constexpr double kSecondsEach = 0.04;
  benchmark::Initialize(&argc, argv);
  const bool profiles = argc == 3 && argv[1] == std::string_view("--profile");
  if (!profiles && benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  Prepared current;
  for (const auto& group : {bench::models(), bench::reductions()}) {
    for (const bench::Workload& workload : group) {
      if (profiles && workload.name == argv[2]) {
        current = prepare(workload);
        fmt::print("{}",
                   current.function
                       .profile(current.feeds,
                                std::clamp(static_cast<int>(2000 / current.first_ms), 10, 200))
                       .table());
      }
      const auto run = [workload, &current](benchmark::State& s) { measure(s, workload, current); };
      benchmark::RegisterBenchmark(workload.name.c_str(), run)
          ->UseRealTime()
          ->Unit(benchmark::kMicrosecond)
          ->MinTime(kSecondsEach)
          ->Repetitions(kRepetitions)
          ->ReportAggregatesOnly();
    }
  }
  if (!profiles) benchmark::RunSpecifiedBenchmarks();
  return 0;
}
