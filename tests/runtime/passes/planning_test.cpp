#include "support/helpers.h"

namespace weft {
namespace {

constexpr int64_t kSide = 512;
constexpr int64_t kBytes = kSide * kSide * 4;

Node big() { return given(random_tensor({kSide, kSide}, 1)); }

FunctionStats stats_of(const Nodes& outputs, const Updates& updates = {},
                       ExecutorOptions options = {}) {
  options.threads = 1;
  const Function f = Executor(options).compile({}, outputs, updates);
  f();
  return f.stats();
}

TEST(Planning, AReshapeOfContiguousDataIsFreeUnlessSwitchedOff) {
  const Node y = reduce_sum(reshape(big(), {-1, 64}), 1);
  const FunctionStats lazy = stats_of({y});
  const FunctionStats eager = stats_of({y}, {}, {.lazy_reshape = false});
  EXPECT_EQ(lazy.kernels, 1);
  EXPECT_EQ(lazy.bytes_copied, 0);
  EXPECT_EQ(eager.kernels, 2);
  EXPECT_EQ(eager.bytes_copied, kBytes);
  EXPECT_TRUE(has_same_bits(evaluate(y), Executor({.lazy_reshape = false}).evaluate(y)));
  EXPECT_EQ(stats_of({flatten(big() * 2)}).bytes_copied, 0);
  EXPECT_EQ(stats_of({reduce_sum(flatten(transpose(big())))}).bytes_copied, kBytes);
}

TEST(Planning, ViewsNeedNoKernel) {
  const Node x = big();
  const Node view = unflatten(slice(flip(transpose(x), 0), 1, 0, kSide, 2), 0, {2, -1});
  const Node same = sum_to_shape(broadcast_shape(view, {3, 2, 256, 256}), {3, 2, 256, 256});
  const FunctionStats stats = stats_of({-split(same, 3)[1]}, {}, {.fuse = false});
  EXPECT_EQ(stats.kernels, 1);
  EXPECT_EQ(stats.bytes_copied, 0);
}

TEST(Planning, MapsFuseWithEachOtherWithReductionsAndWithProducts) {
  const Node x = big();
  const Node chain = tanh(transpose(x * 2 + 1) - x);
  EXPECT_EQ(stats_of({chain}).kernels, 1);
  EXPECT_EQ(stats_of({chain}, {}, {.fuse = false}).kernels, 4);
  EXPECT_EQ(stats_of({sqrt(reduce_mean(square(x), 0))}).kernels, 1);
  EXPECT_EQ(stats_of({relu(nn::Linear("fc", kSide, 8)(x))}).kernels, 1);
}

TEST(Planning, EqualWorkIsDoneOnce) {
  const Node x = big();
  EXPECT_EQ(stats_of({matmul(x, x) * matmul(x, x)}).kernels, 1);
}

TEST(Planning, TheArenaHoldsOnlyWhatIsAlive) {
  Node x = big();
  for (int layer = 0; layer < 20; ++layer) x = x + transpose(x);
  EXPECT_LT(stats_of({x}).arena_bytes, 2.1 * kBytes);
  EXPECT_GT(stats_of({x}, {}, {.reuse_buffers = false}).arena_bytes, 19 * kBytes);
  Node y = big();
  for (int layer = 0; layer < 20; ++layer) y = sin(y);
  EXPECT_LT(stats_of({y}, {}, {.fuse = false}).arena_bytes, 1.1 * kBytes);
}

TEST(Planning, SumsOfProductsAndOfSlicesAccumulateInOneBuffer) {
  const Node x = big();
  Node products = full({}, 0);
  Node slices = full({}, 0);
  for (int term = 0; term < 10; ++term) {
    products += matmul(slice(x, 1, term, term + 4), slice(x, 0, term, term + 4));
    slices += reduce_sum(square(slice(x, 0, term, term + 4)));
  }
  EXPECT_LT(stats_of({products}).arena_bytes, 1.5 * kBytes);
  EXPECT_LT(stats_of({derivative(slices, x)}).arena_bytes, 1.5 * kBytes);
}

TEST(Planning, AnOptimizerWritesItsVariablesInPlace) {
  const Node w = big();
  const FunctionStats stats = stats_of({}, Adam().apply({w}, {big()}));
  EXPECT_LT(stats.arena_bytes, 0.1 * kBytes);
}

TEST(Planning, AViewKeepsItsBufferAlive) {
  const Node a = given(counting({2, 2})) + 1;
  for (const ExecutorOptions& options : all_options()) {
    const Tensors results =
        Executor(options).compile({}, {reshape(a, {4}), 10 * a + 1, -transpose(a)})();
    EXPECT_TRUE(is_near(results[0], vector_of({1, 2, 3, 4})));
    EXPECT_TRUE(is_near(results[1], tensor({2, 2}, {11, 21, 31, 41})));
    EXPECT_TRUE(is_near(results[2], tensor({2, 2}, {-1, -3, -2, -4})));
  }
}

TEST(Planning, NothingIsOverwrittenThroughAnotherIndexMapping) {
  const Node a = given(counting({100, 100})) + 1;
  const reference::Array expected = reference::generate({100, 100}, [](const reference::Index& i) {
    return -101.0 * static_cast<double>(i[0] + i[1]) - 2;
  });
  EXPECT_TRUE(gives(-(a + transpose(a)), expected.values));
}

}  // namespace
}  // namespace weft
