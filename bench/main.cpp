// Times the workloads. compare.py runs this and sets its figures beside the peers'.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <chrono>
#include <memory>

#include "budget.h"
#include "callers.h"
#include "growth.h"
#include "workload.h"

namespace {

using namespace weft;

// Kept across the repetitions of a workload, so that a model goes on training as the peers' do.
struct Prepared {
  std::string name;
  std::vector<Tensor> feeds;
  std::vector<Tensor> results;
  Function function;
  double first_ms = 0;       // From the graph to the end of the first call.
  double first_call_ms = 0;  // The part of that after the variables have their values.
};

double milliseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

Prepared prepare(const bench::Workload& workload) {
  Prepared prepared{workload.name, workload.make_feeds(), {}, {}};
  const auto start = std::chrono::steady_clock::now();
  Executor executor;
  prepared.function = workload.compile_for(executor, prepared.feeds);
  const auto compiled = std::chrono::steady_clock::now();
  prepared.function.run(prepared.feeds, prepared.results);
  prepared.first_ms = milliseconds_since(start);
  prepared.first_call_ms = milliseconds_since(compiled);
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
  state.counters["first_call_ms"] = current.first_call_ms;
  state.counters["arena"] = static_cast<double>(current.function.stats().arena_bytes);
  state.counters["live"] = static_cast<double>(current.function.stats().peak_live_bytes);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["resident"] = static_cast<double>(usage.ru_maxrss) * 1024;
}

void print_profile(const bench::Workload& workload) {
  const Prepared prepared = prepare(workload);
  const int runs = std::clamp(static_cast<int>(2000 / prepared.first_call_ms), 3, 200);
  fmt::print("{}", prepared.function.profile(prepared.feeds, runs).table());
}

void print_planning() {
  constexpr int kRounds = 5;
  fmt::print("From graph to first step\n");
  double before = 0;
  for (const int layers : {4, 40, 400}) {
    std::array<double, kRounds> times{};
    for (double& time : times) time = prepare(bench::thin_transformer(layers)).first_ms;
    std::ranges::sort(times);
    const double median = times[kRounds / 2];
    fmt::print("{:4} layers {:6.0f} ms{}\n", layers, median,
               before > 0 ? fmt::format(", {:.1f} times as long", median / before) : "");
    before = median;
  }
}

}  // namespace

// usage: weft_bench [GOOGLE_BENCHMARK_FLAG ...]
//        weft_bench --planning | --budget | --callers | --profile WORKLOAD
int main(int argc, char** argv) {
  constexpr int kRepetitions = 11;
  constexpr double kSecondsEach = 0.08;
  std::vector<bench::Workload> workloads = bench::models();
  std::ranges::move(bench::real_sizes(), std::back_inserter(workloads));
  std::ranges::move(bench::transforms(), std::back_inserter(workloads));
  std::ranges::move(bench::science(), std::back_inserter(workloads));
  std::ranges::move(bench::reductions(), std::back_inserter(workloads));
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "--planning") {
    print_planning();
    bench::print_growth();
    return 0;
  }
  if (mode == "--budget") {
    bench::print_budget();
    return 0;
  }
  if (mode == "--callers") {
    bench::print_callers();
    return 0;
  }
  if (mode == "--profile" && argc == 3) {
    const auto workload = std::ranges::find(workloads, argv[2], &bench::Workload::name);
    if (workload != workloads.end()) print_profile(*workload);
    return workload != workloads.end() ? 0 : 1;
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  Prepared current;
  for (const bench::Workload& workload : workloads) {
    const auto run = [&](benchmark::State& state) { measure(state, workload, current); };
    benchmark::RegisterBenchmark(workload.name.c_str(), run)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond)
        ->MinTime(kSecondsEach)
        ->Repetitions(kRepetitions)
        ->ReportAggregatesOnly();
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
