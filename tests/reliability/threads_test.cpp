// Concurrent use. A program of its own, so that ThreadSanitizer's build needs little but the
// library.
#include <weft/weft.h>

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <thread>

#include "support/lambda_op.h"

namespace weft {
namespace {

// Runs each task on a thread of its own, all starting together.
void at_once(const std::vector<std::function<void()>>& tasks) {
  std::latch start(std::ssize(tasks));
  std::vector<std::jthread> threads;
  threads.reserve(tasks.size());
  for (const std::function<void()>& task : tasks) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      task();
    });
  }
}

bool is_same(const Tensor& a, const Tensor& b) { return std::ranges::equal(a.bytes(), b.bytes()); }

Tensor noise(const Shape& shape) { return init::normal()(shape, DType::f32, 1); }

// Large enough that its maps, reductions, products and scatters are split over threads.
struct Model {
  Node x = placeholder("x", {Dim::dynamic(), 3, 24, 24});
  Node features = relu(nn::Conv2d("conv", 3, 16, 3, {.padding = 1})(x));
  Node tokens = swapaxes(flatten(max_pool2d(features, 2), 2), 1, 2);
  Node mixed = nn::MultiheadAttention("mix", 16, 2)(dropout(tokens), {.causal = true});
  Node picked = gather(cumsum(layer_norm(mixed), 1), arange(1024) % 144, 1);
  Node loss = reduce_mean(square(picked - 1));
};

Tensor loss_after_training(const Model& model, int threads) {
  const Function step =
      Executor({.threads = threads}).compile({model.x}, {model.loss}, Adam().minimize(model.loss));
  const Tensor images = noise({8, 3, 24, 24});
  step({images});
  return step({images})[0];
}

TEST(Threads, CallersShareWhatIsDerivedFromAWeightThatHasJustChanged) {
  const Node x = placeholder("x", {40, 128});
  const Node first = variable("first", {128, 128}, init::normal());
  const Node y = matmul(matmul(x, first), variable("second", {128, 128}, init::normal()));
  const Tensor feed = noise({40, 128});
  Executor executor({.threads = 2});
  const Function f = executor.compile({x}, {y});
  for (int round = 0; round < 5; ++round) {
    const Tensor weight = Tensor::full({128, 128}, round);
    Executor alone({.derived_budget = 0});
    for (Executor* each : {&executor, &alone}) each->set(first, weight);
    const Tensor expected = alone.evaluate(y, {{x, feed}});
    const auto call = [&] { EXPECT_TRUE(is_same(f({feed})[0], expected)); };
    const auto compile_and_call = [&] {
      EXPECT_TRUE(is_same(executor.evaluate(y, {{x, feed}}), expected));
    };
    at_once({call, call, compile_and_call});
  }
}

TEST(Threads, ExecutorsAreIndependentWhetherTheyShareAGraphOrNot) {
  const Model shared;
  const Tensor expected = loss_after_training(shared, 1);
  at_once({
      [&] { EXPECT_TRUE(is_same(loss_after_training(shared, 1), expected)); },
      [&] { EXPECT_TRUE(is_same(loss_after_training(shared, 3), expected)); },
      [&] { EXPECT_TRUE(is_same(loss_after_training(Model(), 2), expected)); },
  });
}

TEST(Threads, FunctionsWithoutUpdatesShareTheVariablesAndTheWorkers) {
  const Model model;
  Executor executor({.threads = 3});
  const std::vector feeds{noise({4, 3, 24, 24}), noise({1, 3, 24, 24})};
  const Function alone = Executor({.threads = 1}).compile({model.x}, {model.picked});
  const std::vector expected{alone({feeds[0]})[0], alone({feeds[1]})[0]};
  const auto serve = [&] {
    const Function f = executor.compile({model.x}, {model.picked});
    for (int call = 0; call < 6; ++call) {
      EXPECT_TRUE(is_same(f({feeds[call % 2]})[0], expected[call % 2]));
      EXPECT_FALSE(executor.state().empty());
    }
  };
  at_once({serve, serve, serve});
}

TEST(Threads, OneFunctionWithoutUpdatesServesSeveralCallers) {
  const Model model;
  const std::vector feeds{noise({4, 3, 24, 24}), noise({1, 3, 24, 24})};
  for (const CheckFinite check : {CheckFinite::off, CheckFinite::every_op}) {
    const Function f =
        Executor({.threads = 2, .check_finite = check}).compile({model.x}, {model.picked});
    const std::vector expected{f({feeds[0]})[0], f({feeds[1]})[0]};
    const auto serve = [&] {
      for (int call = 0; call < 4; ++call) {
        EXPECT_TRUE(is_same(f({feeds[call % 2]})[0], expected[call % 2]));
        EXPECT_GE(f.stats().plans_built, 2);
      }
    };
    at_once({serve, serve, serve});
  }
}

// Neither call can end until the other has begun.
TEST(Threads, CallsOfOneFunctionReallyOverlap) {
  std::latch both_inside(2);
  const Node x = placeholder("x", {});
  const Node held = on_host(x + 1, [&](std::span<const Tensor> inputs, Tensor& output) {
    both_inside.arrive_and_wait();
    output = inputs[0].clone();
  });
  const Function f = Executor().compile({x}, {held * 2});
  at_once({[&] { EXPECT_EQ(f({Tensor::full({}, 1)})[0].item<int>(), 4); },
           [&] { EXPECT_EQ(f({Tensor::full({}, 2)})[0].item<int>(), 6); }});
}

// The callback holds each step open while the other thread tries its luck.
TEST(Threads, WhatOverlapsAStepIsRefusedUnlessBothOnlyRead) {
  const auto refused = [](const char* cause) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(cause));
  };
  for (const bool writes : {false, true}) {
    std::latch entered(1);
    std::latch tried(1);
    const Node v = variable("v", Tensor::zeros({}));
    const Node held = on_host(v, [&](std::span<const Tensor> inputs, Tensor& output) {
      entered.count_down();
      tried.wait();
      output = inputs[0].clone();
    });
    Executor executor;
    const Function slow = executor.compile({}, {held}, writes ? Updates{{v, v + 1}} : Updates{});
    const Function reader = executor.compile({}, {v});
    const Function writer = executor.compile({}, {}, {{v, v + 10}});
    const State start = executor.state();
    const std::vector<std::function<void()>> reads{[&] { reader(); }, [&] { executor.get(v); },
                                                   [&] { executor.state(); }};
    const auto intrude = [&] {
      entered.wait();
      if (writes) {
        EXPECT_THAT([&] { slow(); }, refused("already running"));
      }
      EXPECT_THAT([&] { writer(); }, refused("in use"));
      EXPECT_THAT([&] { executor.set(v, Tensor::full({}, 5)); }, refused("in use"));
      EXPECT_THAT([&] { executor.restore(start); }, refused("in use"));
      for (const std::function<void()>& read : reads) {
        if (writes) {
          EXPECT_THAT(read, refused("in use"));
        } else {
          EXPECT_NO_THROW(read());
        }
      }
      tried.count_down();
    };
    at_once({[&] { slow(); }, intrude});
    EXPECT_EQ(executor.get(v).item<int>(), writes ? 1 : 0);
  }
}

TEST(Threads, UnderAnyMixOfCallsNoStepIsLostOrSeenHalfDone) {
  constexpr int kCalls = 100;
  const Node up = variable("up", Tensor::zeros({70'000}));
  const Node down = variable("down", Tensor::zeros({70'000}));
  const Node spare = variable("spare", Tensor::zeros({}));
  Executor executor({.threads = 2});
  const Function step = executor.compile({}, {spare}, {{up, up + 1}, {down, down - 1}});
  const Function gap = executor.compile({}, {reduce_max(abs(up + down))});
  const auto until_accepted = [](std::function<void()> call) {
    return [call = std::move(call)] {
      for (int accepted = 0; accepted < kCalls; std::this_thread::yield()) {
        try {
          call();
          ++accepted;
        } catch (const Error& error) {
          ASSERT_THAT(error.what(), testing::ContainsRegex("in use|already running"));
        }
      }
    };
  };
  int late_variables = 0;
  at_once({
      until_accepted([&] { step(); }),
      until_accepted([&] { step(); }),
      until_accepted([&] { EXPECT_EQ(gap()[0].item<int>(), 0); }),
      until_accepted([&] {
        const State state = executor.state();
        EXPECT_EQ(state.at("up").data<float>().front(), -state.at("down").data<float>().back());
      }),
      until_accepted([&] { EXPECT_LE(step.stats().plans_built, 1); }),
      until_accepted([&] { executor.set(spare, Tensor::full({}, 1)); }),
      until_accepted([&] {
        executor.restore({{"spare", Tensor::zeros({})}}, {.allow_missing = true});
      }),
      until_accepted([&] {
        executor.compile({}, {variable(std::to_string(++late_variables), Tensor::zeros({}))});
      }),
  });
  EXPECT_THAT(executor.get(up).to_vector<int>(), testing::Each(2 * kCalls));
}

// Nothing but the tensor's own count of owners orders the other thread's read before the refill.
TEST(Threads, AResultIsRefilledOnlyAfterAnotherThreadHasLetGoOfIt) {
  const Node x = placeholder("x", {});
  const Function f = Executor().compile({x}, {x + 1});
  const std::vector feeds{Tensor::zeros({}), Tensor::full({}, 1)};
  std::vector<Tensor> results = f({feeds[0]});
  const std::byte* const storage = results[0].bytes().data();
  std::atomic<bool> has_let_go = false;
  const std::jthread reader([&has_let_go, result = results[0]]() mutable {
    EXPECT_EQ(result.item<int>(), 1);
    result = {};
    has_let_go.store(true, std::memory_order_relaxed);
  });
  while (!has_let_go.load(std::memory_order_relaxed)) std::this_thread::yield();
  f.run({feeds[1]}, results);
  EXPECT_EQ(results[0].bytes().data(), storage);
}

}  // namespace
}  // namespace weft
