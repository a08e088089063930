#include "support/lambda_op.h"

namespace weft {
namespace {

TEST(Executor, PlansAreCachedByFeedShapesAndTheCacheIsBounded) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const Function f = Executor().compile({x}, {reduce_sum(x)});
  for (const int length : {3, 5, 3, 5})
    EXPECT_EQ(f({counting({length})})[0].item<int>(), length * (length - 1) / 2);
  EXPECT_EQ(f.stats().plans_built, 2);
  for (int length = 100; length < 200; ++length) f({counting({length})});
  f({counting({199})});
  EXPECT_EQ(f.stats().plans_built, 102);
  f({counting({3})});
  EXPECT_EQ(f.stats().plans_built, 103);
}

TEST(Executor, BadFeedsNameThePlaceholder) {
  const Node x = placeholder("images", {Dim::dynamic(1, 8), 2});
  const Function f = Executor().compile({x}, {x + 1});
  EXPECT_ERROR(f({counting({9, 2})}), "'images' is f32 ([1..8], 2), but was fed f32 (9, 2)");
  EXPECT_ERROR(f({counting({0, 2})}), "'images'");
  EXPECT_ERROR(f({counting({2, 2}, DType::f64)}), "but was fed f64");
  EXPECT_ERROR(f({Tensor()}), "'images' holds nothing");
  EXPECT_ERROR(f(), "takes 1 feeds, but was given 0");
}

TEST(Executor, BadSignaturesAreErrors) {
  const Node x = placeholder("x", {2});
  const Node v = variable("v", Tensor::zeros({2}));
  Executor executor;
  EXPECT_ERROR(executor.compile({}, {x + 1}), "'x' is needed, but is not among the inputs");
  EXPECT_ERROR(executor.compile({x, x}, {x}), "listed twice");
  EXPECT_ERROR(executor.compile({v}, {v}), "only placeholders can be fed");
  EXPECT_ERROR(executor.compile({x}, {}, {{x, x}}), "only variables can be updated");
  EXPECT_ERROR(executor.compile({x}, {}, {{v, x}, {v, v}}), "'v' is updated twice");
  EXPECT_ERROR(executor.compile({x}, {}, {{v, reduce_sum(x)}}), "its update is f32 ()");
  EXPECT_ERROR(executor.compile({}, {v + variable("v", Tensor::zeros({2}))}),
               "another variable is named 'v'");
  EXPECT_TRUE(executor.state().empty());
  EXPECT_ERROR(Executor({.threads = -1}), "threads is -1");
  EXPECT_ERROR(Function()(), "the Function is empty");
}

TEST(Executor, ResultsAreTheirOwnAndFeedsAreNeverWritten) {
  const Node x = placeholder("x", {2, 2});
  const Node v = variable("v", counting({2, 2}));
  const Node doubled = x * 2;
  const Function f = Executor().compile({x}, {flatten(x), v, doubled, doubled}, {{v, v + doubled}});
  Tensor feed = counting({2, 2});
  Tensors first = f({feed});
  EXPECT_TRUE(is_near(feed, counting({2, 2})));
  feed.data<float>()[0] = 50;
  first[2].data<float>()[0] = 60;
  f({feed});
  EXPECT_TRUE(is_near(first[0], counting({4})));
  EXPECT_TRUE(is_near(first[1], counting({2, 2})));
  EXPECT_TRUE(is_near(first[3], tensor({2, 2}, {0, 2, 4, 6})));
}

TEST(Executor, RunRefillsOnlyWhatNobodyElseSees) {
  const Node x = placeholder("x", {2, 2});
  const Function f = Executor().compile({x}, {transpose(x) + 1});
  Tensors results;
  f.run({counting({2, 2})}, results);
  const std::byte* storage = results[0].bytes().data();
  f.run({counting({2, 2})}, results);
  EXPECT_EQ(results[0].bytes().data(), storage);

  const Tensor kept = results[0];
  f.run({Tensor::zeros({2, 2})}, results);
  EXPECT_TRUE(is_near(kept, tensor({2, 2}, {1, 3, 2, 4})));

  results = {counting({2, 2})};
  f.run(results, results);
  f.run({Tensor::borrow({2, 2}, results[0].data<float>())}, results);
  EXPECT_TRUE(is_near(results[0], tensor({2, 2}, {2, 3, 4, 5})));
}

TEST(Executor, UpdatesSeeASnapshot) {
  for (const ExecutorOptions& options : all_options()) {
    const Node a = variable("a", tensor({2, 2}, {1, 2, 3, 4}));
    const Node b = variable("b", tensor({2, 2}, {5, 6, 7, 8}));
    Executor executor(options);
    const auto expect_after = [&](const Updates& updates, const Values& new_a,
                                  const Values& new_b) {
      const Tensor before = executor.get(a);
      EXPECT_TRUE(is_near(executor.compile({}, {a * 1}, updates)()[0], before));
      EXPECT_TRUE(is_near(executor.get(a), tensor({2, 2}, new_a))) << describe(options);
      EXPECT_TRUE(is_near(executor.get(b), tensor({2, 2}, new_b))) << describe(options);
    };
    expect_after({{a, b}, {b, a}}, {5, 6, 7, 8}, {1, 2, 3, 4});
    expect_after({{a, transpose(a)}}, {5, 7, 6, 8}, {1, 2, 3, 4});
    expect_after({{a, a - b}, {b, (a - b) * a}}, {4, 5, 3, 4}, {20, 35, 18, 32});
    expect_after({{a, matmul(a, a)}, {b, a}}, {31, 40, 24, 31}, {4, 5, 3, 4});
    expect_after({{a, b + 1}, {b, b + 1}}, {5, 6, 4, 5}, {5, 6, 4, 5});
    expect_after({{a, concat({slice(a, 0, 1, 2), slice(a, 0, 0, 1)})}, {b, b}}, {4, 5, 5, 6},
                 {5, 6, 4, 5});
  }
}

TEST(Executor, AFailedStepChangesNoVariableAndTheNextOneWorks) {
  const Node count = variable("count", Tensor::zeros({}));
  const Node last = variable("last", Tensor::zeros({}));
  const Node n = placeholder("n", {}, DType::i64);
  const auto refuse_zero = [](std::span<const Tensor> in, Tensor& out) {
    if (in[0].item<int>() == 0) throw std::invalid_argument("no zeros");
    out = in[0].clone();
  };
  // Each fails at n = 0, and some only after reading the new count.
  const Node next = count + 1;
  for (const Node& risky :
       {cast(4 / n, DType::f32), cross_entropy(next * given({1, 2}), n - 1),
        gather(next * given({1, 2}), 2 - n), on_host(next * cast(n, DType::f32), refuse_zero)}) {
    for (const ExecutorOptions& options : all_options()) {
      Executor executor(options);
      const Function step = executor.compile({n}, {}, {{count, next}, {last, risky}});
      EXPECT_THROW(step({Tensor::full({}, 0, DType::i64)}), Error);
      EXPECT_EQ(executor.get(count).item<int>(), 0);
      step({Tensor::full({}, 1, DType::i64)});
      EXPECT_EQ(executor.get(count).item<int>(), 1);
    }
  }
}

TEST(Executor, ACallbackThatReentersGetsAnErrorAndNoDeadlock) {
  Executor executor;
  const Node v = variable("v", Tensor::zeros({}));
  const Node y = on_host(v, [&](auto, Tensor& out) { out = executor.get(v); });
  EXPECT_ERROR(executor.compile({}, {}, {{v, y}})(), "variables are in use");
  EXPECT_EQ(executor.evaluate(y).item<int>(), 0);
}

}  // namespace
}  // namespace weft
