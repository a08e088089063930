// Times a data-parallel training step with one thread on each rank. ranks.py runs this.
// usage: weft_bench_ranks WORKLOAD (each | split), which gives each rank the batch or a part of it
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "workload.h"

using namespace weft;

int main(int argc, char** argv) {
  const std::vector<bench::Workload> models = bench::models();
  const auto model = std::ranges::find(models, argc == 3 ? argv[1] : "", &bench::Workload::name);
  if (model == models.end()) return 2;
  const Communicator world = Communicator::mpi();
  const bool splits = std::string_view(argv[2]) == "split";
  const std::vector<Tensor> batch = model->make_feeds();
  const std::vector<Tensor> feeds =
      take_shard(batch, splits ? Shard{world.rank(), world.size()} : Shard{});
  std::vector<Node> inputs;
  inputs.reserve(feeds.size());
  for (const Tensor& feed : feeds) {
    inputs.push_back(placeholder(fmt::format("input{}", inputs.size()),
                                 with_length(feed.shape(), 0, Dim::dynamic()), feed.dtype()));
  }
  const Node loss = model->loss(inputs[0], inputs[1]);
  const DataParallel parallel(dim(inputs[0], 0));
  Executor executor({.threads = 1, .communicator = world});
  const Function step = executor.compile(inputs, {parallel.mean(loss)},
                                         parallel.minimize(Adam({.learning_rate = 1e-3}), loss));

  std::vector<Tensor> results;
  std::vector<double> seconds(60);
  for (double& taken : seconds) {
    const auto start = std::chrono::steady_clock::now();
    step.run(feeds, results);
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  const int64_t samples = batch[0].size(0) * (splits ? 1 : world.size());
  if (world.rank() == 0) fmt::print("{}\n", samples / seconds[seconds.size() / 2]);
}
