// Long runs end with the live heap that they started with.
#include "heap.h"
#include "support/helpers.h"

namespace weft {
namespace {

// The allocator rounds a block up by a little more or less, depending on where it finds room.
void expect_flat(const HeapUse& before) {
  const HeapUse after = heap_use();
  EXPECT_EQ(after.live_blocks, before.live_blocks);
  EXPECT_NEAR(after.live_bytes, before.live_bytes, 0.01 * before.live_bytes);
  std::cout << "live bytes: " << before.live_bytes << ", then " << after.live_bytes << '\n';
}

class FlatMemory : public testing::Test {
 protected:
  Function compile_step() { return executor_.compile({x_}, {loss_}, Adam().minimize(loss_)); }

  const Node x_ = placeholder("x", {Dim::dynamic(), Dim::dynamic(), 4});
  const Node loss_ = reduce_mean(square(dropout(nn::Linear("fc", 4, 3)(x_)) - 1));
  Executor executor_{{.threads = 1}};
  const Tensors feeds_{Tensor::full({1, 2, 4}, 0.5)};
};

TEST_F(FlatMemory, OverTenThousandFeedShapes) {
  const Function step = compile_step();
  const auto feed_batches_of = [&](int64_t rows) {
    for (int64_t length = 1; length <= 100; ++length) step({Tensor::zeros({rows, length, 4})});
  };
  // The largest shapes size the arena. They come last too, so that the cache has the same plans.
  feed_batches_of(100);
  const HeapUse before = heap_use();
  for (int64_t rows = 1; rows <= 100; ++rows) {
    feed_batches_of(rows);
    ASSERT_LT(heap_use().live_bytes, 1.1 * before.live_bytes) << rows;
  }
  expect_flat(before);
  EXPECT_EQ(step.stats().plans_built, 10'100);
}

// Each call returns new tensors, so that there is something to leak.
TEST_F(FlatMemory, OverAMillionSteps) {
  const Function step = compile_step();
  const float first_loss = step(feeds_)[0].item<float>();
  const HeapUse before = heap_use();
  for (int number = 0; number < 1'000'000; ++number) step(feeds_);
  expect_flat(before);
  EXPECT_GT(heap_use().allocations, before.allocations + 1'000'000);
  EXPECT_NE(step(feeds_)[0].item<float>(), first_loss);
}

TEST_F(FlatMemory, OverAThousandRestores) {
  const Function step = compile_step();
  const TemporaryFolder folder;
  save_checkpoint(folder / "run", executor_.state());
  const auto resume = [&] {
    executor_.restore(load_checkpoint(folder / "run").state);
    return step(feeds_)[0].item<float>();
  };
  const float loss = resume();
  const HeapUse before = heap_use();
  for (int number = 0; number < 1000; ++number) ASSERT_EQ(resume(), loss);
  expect_flat(before);
}

TEST_F(FlatMemory, OverAThousandFunctionsAndFailedSteps) {
  const auto use_once = [&] {
    const Function f = executor_.compile({x_}, {gather(x_, cast(x_ * 9, DType::i64)), loss_});
    EXPECT_THROW(f(feeds_), Error);
  };
  use_once();
  const HeapUse before = heap_use();
  for (int number = 0; number < 1000; ++number) use_once();
  expect_flat(before);
}

}  // namespace
}  // namespace weft
