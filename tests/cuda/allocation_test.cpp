// The stand-in allocates for each call that it queues, so this test has a driver that does no work.
#include <weft/runtime/cuda/cuda_backend.h>

#include "gpu/idle_driver.h"
#include "reliability/heap.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

// A loop's flag is the only single byte that is read. It falls after three steps.
class LoopingDriver final : public bench::IdleDriver {
 public:
  void to_host(const std::byte* /*from*/, std::byte* to, int64_t bytes) override {
    if (bytes == 1) *to = std::byte{++flags_read_ % 4 != 0};
  }

 private:
  int flags_read_ = 0;
};

TEST(CudaAllocations, ASteadyStepWithLoopsMakesNone) {
  const Node xs = placeholder("xs", {5, 2, 3});
  const Node w = given(random_tensor({3, 3}, 1));
  int callbacks = 0;
  const auto count = [&](std::span<const Tensor> /*inputs*/, Tensor& /*output*/) { ++callbacks; };
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    const auto inner = [&](const Nodes& s) {
      return Nodes{matmul(on_host(s[0], count), w) + x[0]};
    };
    const Nodes next =
        while_loop([](const Nodes& s) { return reduce_sum(s[0]) < 9; }, inner, carry);
    return ScanResult{next, next};
  };
  const Device device = detail::make_device([](int /*threads*/) {
    return detail::cuda::make_backend(std::make_unique<LoopingDriver>());
  });
  const Function f =
      Executor({.device = device}).compile({xs}, scan(body, {full({2, 3}, 0)}, {xs}).stacked);
  const Tensors feeds{Tensor::zeros({5, 2, 3})};
  Tensors results;
  for (int call = 0; call < 3; ++call) f.run(feeds, results);
  callbacks = 0;
  const int64_t before = heap_use().allocations;
  f.run(feeds, results);
  EXPECT_EQ(heap_use().allocations - before, 0);
  EXPECT_EQ(callbacks, 5 * 3);
}

}  // namespace
}  // namespace weft
