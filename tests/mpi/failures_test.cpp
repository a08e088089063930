#include <sys/wait.h>
#include <unistd.h>

#include "mpi/ranks.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

class OneRankFails : public testing::Test {
 protected:
  // The last rank is fed `bad`, after a good step and before another.
  void expect_error(const Node& logits, const Tensors& bad, const std::string& cause,
                    const ExecutorOptions& options = {}) {
    Executor executor = on_all_ranks(options);
    const DataParallel parallel(dim(x, 0), {.bucket_bytes = 0});
    const Function step = executor.compile(
        {x, y}, {}, parallel.minimize(Sgd({.learning_rate = 1}), cross_entropy(logits, y)));
    step(good);
    const State before = executor.state();
    const std::string error = error_of([&] { step(is_last_rank() ? bad : good); });
    EXPECT_THAT(error, testing::HasSubstr("on rank " + std::to_string(ranks() - 1) + ": "));
    EXPECT_THAT(error, testing::HasSubstr(cause));
    for (const auto& [name, value] : executor.state())
      EXPECT_TRUE(has_same_bits(value, before.at(name))) << name;
    step(good);
    EXPECT_FALSE(has_same_bits(executor.get(layer.weight), before.at("layer.weight")));
    EXPECT_TRUE(is_as_on_rank_zero(executor.state()));
  }

  const Node x = placeholder("x", {Dim::dynamic(), 2});
  const Node y = placeholder("y", {Dim::dynamic()}, DType::i64);
  const nn::Linear layer{"layer", 2, 3};
  const Tensors good{tensor({1, 2}, {1, 2.0 + rank()}), vector_of({1}, DType::i64)};
};

TEST_F(OneRankFails, OnAFeedOfTheWrongShape) {
  expect_error(layer(x), {Tensor::zeros({1, 5}), good[1]}, "was fed f32 (1, 5)");
}

TEST_F(OneRankFails, WhileItMakesAPlan) {
  expect_error(layer(x), {Tensor::zeros({4, 2}), Tensor::zeros({3}, DType::i64)}, "cross_entropy");
}

TEST_F(OneRankFails, OnALabelOutOfRange) {
  expect_error(layer(x), {good[0], vector_of({17}, DType::i64)}, "17");
}

TEST_F(OneRankFails, InAHostCallback) {
  const Node checked = on_host(x, [](std::span<const Tensor> inputs, Tensor& output) {
    if (inputs[0].data<float>()[0] < 0) throw std::domain_error("it is negative");
    output = inputs[0];
  });
  expect_error(layer(checked), {tensor({1, 2}, {-1, 0}), good[1]}, "it is negative");
}

TEST_F(OneRankFails, OnANanThatOnlyItCouldHaveMade) {
  expect_error(layer(log(x)), {tensor({1, 2}, {-1, 1}), good[1]}, "Log gave NaN",
               {.check_finite = CheckFinite::results});
}

TEST_F(OneRankFails, WithNoMemoryForItsArena) {
  const Node wide = broadcast_shape(reduce_sum(x), {(dim(x, 0) - 1) * (int64_t{1} << 50) + 1});
  const Node total =
      reduce_sum(on_host(wide, [](auto inputs, Tensor& output) { output = inputs[0]; }));
  expect_error(layer(x) + total, {Tensor::zeros({2, 2}), Tensor::zeros({2}, DType::i64)},
               "out of memory");
}

TEST(Ranks, AStepThatOneRefusesIsAnErrorOnAll) {
  Executor executor = on_all_ranks();
  const Node w = variable("w", Tensor::full({1}, 1));
  const Function step = executor.compile({}, {}, {{w, all_reduce(w)}});
  std::string error;
  const auto try_step = [&](auto&&...) { error = error_of([&] { step(); }); };
  if (rank() == 0) {
    executor.evaluate(on_host(w, try_step));
  } else {
    try_step();
  }
  EXPECT_THAT(error, testing::HasSubstr("on rank 0: the executor's variables are in use"));
  step();
  EXPECT_EQ(executor.get(w).item<int>(), ranks());
}

TEST(Ranks, ANanInOneRanksOwnOutputIsBlamedOnAll) {
  const Node x = cast(process_rank(), DType::f32);
  Executor executor = on_all_ranks({.check_finite = CheckFinite::results});
  EXPECT_ERROR(executor.compile({}, {all_reduce(x), 1 / x})(),
               "on rank 0: divide: Divide gave inf");
}

TEST(Ranks, DifferentGraphsAreAnErrorOnAll) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const auto run = [&](const Node& usual, const Node& odd) {
    on_all_ranks().evaluate(is_last_rank() ? odd : usual, {{x, Tensor::zeros({4})}});
  };
  const std::string expected =
      "ranks 0 and " + std::to_string(ranks() - 1) + " run different graphs";
  EXPECT_ERROR(run(all_reduce(x), all_reduce(all_reduce(x))), expected);
  EXPECT_ERROR(run(all_reduce(relu(x)), all_reduce(tanh(x))), expected);
  EXPECT_ERROR(run(all_reduce(x * 0.1), all_reduce(x * 0.2)), expected);
  const Node square = reshape(x, {-1, 2});
  EXPECT_ERROR(run(all_reduce(softmax(square, 0)), all_reduce(softmax(square, 1))), expected);
  EXPECT_ERROR(run(broadcast(x, 0), broadcast(x, 1)), "different shapes or roots");
  EXPECT_ERROR(on_all_ranks().evaluate(all_reduce(x), {{x, Tensor::zeros({rank()})}}),
               "different shapes or roots");
  EXPECT_EQ(error_of([&] { run(all_reduce(x), all_reduce(x)); }), error_of([] {}));
}

TEST(Ranks, AChildOfForkIsNoneOfThemAndMayExit) {
  const Function sum =
      Executor({.communicator = Communicator::mpi()}).compile({}, {all_reduce(process_rank())});
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // A hang becomes a failure.
    std::exit(error_of([&] { sum(); }).find("a child of fork is no rank") == std::string::npos ? 1
                                                                                               : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(sum()[0].item<int>(), ranks() * (ranks() - 1) / 2);
}

TEST(Ranks, WhatCannotBeExchangedIsAnError) {
  EXPECT_ERROR(on_all_ranks().evaluate(broadcast(process_rank(), ranks())), "is not in [0, ");
  EXPECT_ERROR(on_all_ranks().evaluate(arange(all_reduce(process_rank()))), "not on other ranks");
  const Node x = placeholder("x", {Dim::dynamic(), 3});
  EXPECT_ERROR(on_all_ranks().evaluate(batch_norm(x, {}, {}),
                                       {{x, Tensor::zeros({rank() == 0 ? 1 : 0, 3})}}),
               "more than one value per channel, but the ranks have 1");
}

}  // namespace
}  // namespace weft
