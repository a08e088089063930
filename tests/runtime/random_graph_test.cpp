#include "support/random_graph.h"

namespace weft {
namespace {

class RandomGraphs : public testing::TestWithParam<uint64_t> {};

TEST_P(RandomGraphs, ShapesLieWithinTheirBoundsAndOptimisedPlansMatchPlainOnes) {
  constexpr uint64_t kGraphs = 250;
  for (uint64_t seed = GetParam() * kGraphs; seed < (GetParam() + 1) * kGraphs; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph graph(seed);
    for (size_t index = 0; index < graph.exact.size(); ++index) {
      ASSERT_TRUE(graph.vague[index].shape().contains(graph.exact[index].shape()))
          << graph.vague[index].shape() << " of " << graph.exact[index].op().name();
    }
    const Tensors plain =
        Executor(all_options().back())
            .compile(graph.exact_inputs, outputs_of(graph.exact, seed))(graph.feeds);
    const Tensors optimised =
        Executor().compile(graph.vague_inputs, outputs_of(graph.vague, seed))(graph.feeds);
    for (size_t index = 0; index < plain.size(); ++index) {
      ASSERT_TRUE(is_near(optimised[index], plain[index], 1e-8)) << "output " << index;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphs, testing::Range<uint64_t>(0, 8));

}  // namespace
}  // namespace weft
