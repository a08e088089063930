// CUDA hands out a freed address again, and a graph that was captured with the old memory then
// fails.
#include <weft/runtime/cuda/cuda_backend.h>

#include "gpu/idle_driver.h"
#include "support/helpers.h"

namespace weft {
namespace {

class ReusingDriver final : public bench::IdleDriver {
 public:
  explicit ReusingDriver(int& stale_replays) : stale_replays_(stale_replays) {}

  Memory allocate(int64_t /*bytes*/) override { return renewed(device_, on_device_); }
  Memory allocate_pinned(int64_t /*bytes*/) override { return renewed(pinned_, on_host_); }

  std::function<void()> capture(const std::function<void()>& /*work*/) override {
    return [this, device = on_device_, host = on_host_] {
      if (device.expired() || host.expired()) ++stale_replays_;
    };
  }

 private:
  static Memory renewed(const Memory& block, std::weak_ptr<std::byte>& latest) {
    Memory memory(block.get(), [](std::byte* /*kept*/) {});
    latest = memory;
    return memory;
  }

  int& stale_replays_;
  const Memory device_ = IdleDriver::allocate(1 << 20);
  const Memory pinned_ = IdleDriver::allocate(1 << 20);
  std::weak_ptr<std::byte> on_device_;
  std::weak_ptr<std::byte> on_host_;
};

class CudaGraphs : public testing::Test {
 protected:
  static void run_thrice(const Function& function, const Shape& shape) {
    for (int call = 0; call < 3; ++call) function({Tensor::zeros(shape)});
  }

  int stale_replays = 0;
  Executor executor{{.device = detail::make_device([this](int /*threads*/) {
                       return detail::cuda::make_backend(
                           std::make_unique<ReusingDriver>(stale_replays));
                     })}};
  const Node x = placeholder("x", {Dim::dynamic(), Dim::dynamic()});
};

TEST_F(CudaGraphs, AreCapturedAgainWhenTheArenaHasGrownInPlace) {
  // Both shapes have the same bytes, so the pinned memory stays.
  const Function function = executor.compile({x}, {reduce_sum(matmul(x, transpose(x)))});
  for (const Shape& shape : {Shape{2, 100}, Shape{100, 2}, Shape{2, 100}})
    run_thrice(function, shape);
  EXPECT_EQ(stale_replays, 0);
}

TEST_F(CudaGraphs, AreCapturedAgainWhenThePinnedMemoryHasGrownInPlace) {
  const Function small = executor.compile({x}, {x + 1});
  const Function large = executor.compile({x}, {x * 2});
  run_thrice(small, {2, 2});
  run_thrice(large, {100, 100});
  run_thrice(small, {2, 2});
  EXPECT_EQ(stale_replays, 0);
}

}  // namespace
}  // namespace weft
