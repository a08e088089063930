#include "support/helpers.h"
#include "support/random_graph.h"

namespace weft {
namespace {

TEST(Ranks, AgreeOnRandomGraphsWithAndWithoutOptimisation) {
  const Communicator world = Communicator::mpi();
  const ExecutorOptions plain{
      .lazy_reshape = false, .reuse_buffers = false, .fuse = false, .communicator = world};
  const auto is_collective = [](const std::string& rule) {
    return rule.starts_with("all_reduce") || rule == "broadcast_from_root";
  };
  int checked = 0;
  for (uint64_t seed = 0; checked < 25; ++seed) {
    const RandomGraph graph = random_graph(seed, {.narrow_floats = false, .large = false});
    if (std::ranges::none_of(graph.rules, is_collective)) continue;
    ++checked;
    const Tensors optimised = run_step(graph.vague, {.communicator = world});
    const Tensors expected = run_step(graph.exact, plain);
    for (size_t index = 0; index < expected.size(); ++index) {
      EXPECT_TRUE(is_near(optimised[index], expected[index], 1e-9)) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace weft
