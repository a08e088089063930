#include "support/lambda_op.h"

namespace weft {
namespace {

TEST(AHostCallback, MayKeepItsTensors) {
  const Node x = placeholder("x", {2});
  Tensors kept;
  const Node y = on_host(x + 1, [&](std::span<const Tensor> inputs, Tensor& output) {
    kept.insert(kept.end(), {inputs[0], output});
    std::ranges::fill(output.data<float>(), 7);
    if (inputs[0].data<float>()[0] < 0) throw Error("negative");
  });
  {
    const Function f = Executor().compile({x}, {2 * y});
    f({vector_of({1, 2})});
    EXPECT_ERROR(f({vector_of({-5, 2})}), "negative");
    EXPECT_TRUE(is_near(f({vector_of({3, 4})})[0], vector_of({14, 14})));
  }
  EXPECT_TRUE(is_near(kept[0], vector_of({2, 3})));
  EXPECT_TRUE(is_near(kept[1], vector_of({7, 7})));
  EXPECT_TRUE(is_near(kept[2], vector_of({-4, 3})));
  EXPECT_TRUE(is_near(kept[4], vector_of({4, 5})));
}

TEST(AHostCallback, MayDropTheFunctionAndTheExecutorThatRunIt) {
  std::optional<Executor> executor(std::in_place);
  Function running;
  const Node y = on_host(given({1, 2}), [&](std::span<const Tensor> inputs, Tensor& output) {
    running = Function();
    executor.reset();
    output = inputs[0];
  });
  running = executor->compile({}, {exp(y - y)});
  EXPECT_TRUE(is_near(running()[0], vector_of({1, 1})));
  EXPECT_ERROR(running(), "the Function is empty");
}

TEST(AHostCallback, WhoseErrorReadsLikeTheFiniteCheckIsNotRunAgain) {
  int calls = 0;
  const Node y = on_host(given({1, 2}), [&](auto&&...) {
    ++calls;
    throw Error("a result holds a NaN or an infinity");
  });
  EXPECT_ERROR(Executor({.check_finite = CheckFinite::results}).evaluate(y), "a result holds");
  EXPECT_EQ(calls, 1);
}

TEST(Results, AreNotRefilledWhileAFeedBorrowsPartOfThem) {
  const Node a = placeholder("a", {2});
  const Node b = placeholder("b", {1});
  const Function f = Executor().compile({a, b}, {concat({a + 1, b, b}, 0), a * 2});
  Tensors results;
  f.run({vector_of({1, 2}), vector_of({3})}, results);
  const std::span<const float> first = results[0].data<float>();
  const std::byte* second = results[1].bytes().data();
  const Tensor tail = Tensor::borrow({2}, first.subspan(2));
  const Tensor head = Tensor::borrow({1}, first.first(1));
  f.run({tail, head}, results);
  EXPECT_TRUE(is_near(results[0], vector_of({4, 4, 2, 2})));
  EXPECT_EQ(results[1].bytes().data(), second);
}

}  // namespace
}  // namespace weft
