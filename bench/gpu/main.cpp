// Times the workloads on the first GPU, one JSON line each. gpu_compare.py sets them beside
// PyTorch.
#include <fmt/format.h>

#include <chrono>

#include "workload.h"

namespace {

using namespace weft;

// As in the peer, the batch is on the device already.
Function compiled_step(const bench::Workload& workload, size_t& bytes) {
  std::vector<Node> inputs;
  for (const Tensor& feed : workload.make_feeds()) {
    inputs.push_back(variable(fmt::format("input{}", inputs.size()), feed, {.trainable = false}));
    bytes += feed.bytes().size();
  }
  Executor executor({.device = Device::cuda()});
  return workload.compile(executor, inputs);
}

double seconds_per_step(const Function& step, const std::vector<Tensor>& feeds, int steps) {
  using Clock = std::chrono::steady_clock;
  std::vector<Tensor> results;
  std::vector<double> times(steps);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    step.run(feeds, results);
    time = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void print_time(const std::string& name, double seconds, size_t bytes) {
  fmt::print("{{\"workload\": \"{}\", \"median_us\": {:.1f}, \"bytes\": {}}}\n", name,
             seconds * 1e6, bytes);
  std::fflush(stdout);
}

}  // namespace

int main() {
  try {
    for (const bool is_model : {true, false}) {
      for (const bench::Workload& workload : is_model ? bench::models() : bench::reductions()) {
        size_t bytes = 0;
        const Function function = compiled_step(workload, bytes);
        bytes += function()[0].bytes().size();
        // A reduction's time is that of its kernels, without the copy of its result to the host.
        const double seconds =
            is_model ? seconds_per_step(function, {}, 300) : function.profile({}, 50).seconds();
        print_time(workload.name, seconds, bytes);
      }
    }
    // Each of their steps takes its batch from the host, in the peer too.
    for (const bench::Workload& workload : bench::gpu_sizes()) {
      const std::vector<Tensor> feeds = workload.make_feeds();
      Executor executor({.device = Device::cuda()});
      print_time(workload.name, seconds_per_step(workload.compile_for(executor, feeds), feeds, 21),
                 0);
    }
  } catch (const Error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
