#include <thread>

#include "support/helpers.h"

namespace weft {
namespace {

std::vector<int64_t> tasks_of(const Function& function) {
  std::vector<int64_t> tasks;
  for (const KernelProfile& kernel : function.profile({}, 1).kernels) tasks.push_back(kernel.tasks);
  return tasks;
}

TEST(RowRuns, AreOneKernelsWorkWithTheBitsOfSeveral) {
  for (const Shape& shape : {Shape{301, 390}, Shape{5, 1700, 12}, Shape{70, 5000}}) {
    const Node x = given(random_tensor(shape, 1, DType::f32, -5, 5));
    const Node weights = given(random_tensor(shape, 2));
    for (const Node& y : {softmax(x), nn::LayerNorm("norm", shape[-1].value())(x)}) {
      const Nodes outputs{y, derivative(y * weights, x)};
      const Function together = Executor({.threads = 2}).compile({}, outputs);
      // With more threads than blocks of rows, each kernel runs by itself.
      const Function apart = Executor({.threads = 100}).compile({}, outputs);
      EXPECT_THAT(tasks_of(together), testing::Contains(0)) << shape;
      EXPECT_THAT(tasks_of(apart), testing::Not(testing::Contains(0))) << shape;
      for (size_t index = 0; index < outputs.size(); ++index)
        EXPECT_TRUE(has_same_bits(together()[index], apart()[index])) << shape;
    }
  }
}

TEST(ManyThreads, EachHaveATaskInALargeKernel) {
  const auto values = [](const Shape& shape) { return given(Tensor::zeros(shape)); };
  const Node heads = values({8, 512, 16});
  for (const Node& y : {matmul(values({128, 256}), values({256, 768})),
                        matmul(values({1, 256}), transpose(values({2048, 256}))),
                        conv2d(values({1, 64, 58, 58}), values({64, 64, 3, 3})),
                        attention(heads, heads, heads), exp(values({1 << 20}))}) {
    EXPECT_GE(std::ranges::max(tasks_of(Executor({.threads = 64}).compile({}, {y}))), 64)
        << y.op().name() << y.shape();
  }
}

TEST(FirstValues, AreTheSameOnAnyThreadsAndAUsersInitializerStaysOnItsOwn) {
  const auto own = [caller = std::this_thread::get_id()](const Shape& shape, DType dtype,
                                                         uint64_t) {
    return Tensor::full(shape, std::this_thread::get_id() == caller ? 1 : 0, dtype);
  };
  Nodes variables{variable("own", {200, 200}, own)};
  for (const Initializer& drawn :
       {init::normal(0, 1e-39), init::uniform(0, 1), init::xavier_normal()})
    variables.push_back(variable("drawn" + std::to_string(variables.size()), {200, 200}, drawn));
  const Tensors threaded = Executor({.threads = 4}).compile({}, variables)();
  for (size_t index = 0; index < variables.size(); ++index)
    EXPECT_TRUE(has_same_bits(threaded[index], Executor({.threads = 1}).get(variables[index])));
  variables.push_back(variable("flat", {40000}, init::xavier_normal()));
  EXPECT_ERROR(Executor({.threads = 4}).compile({}, variables), "needs at least two axes");
}

}  // namespace
}  // namespace weft
