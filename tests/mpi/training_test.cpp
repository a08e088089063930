#include "mpi/ranks.h"

namespace weft {
namespace {

constexpr DType kF64 = DType::f64;

// A convolution, a batch norm and a penalty on the weights, trained with clipping.
struct Model {
  Model() {
    nn::Pass pass{.training = true};
    const nn::Linear out("out", 3 * 4 * 4, 5, {.dtype = kF64});
    Node h = nn::Conv2d("conv", 2, 3, 3, {.padding = 1, .dtype = kF64})(x);
    h = tanh(nn::BatchNorm("norm", 3, {.dtype = kF64})(h, pass));
    loss = cross_entropy(out(flatten(h, 1)), y) + 0.01 * reduce_sum(square(out.weight));
    weights = trainable_variables(loss);
    statistics = pass.updates;
  }

  Function compile(Executor& executor, const Node& reported, const Nodes& grads) const {
    const Sgd sgd({.learning_rate = 0.3, .momentum = 0.9});
    return executor.compile({x, y}, {reported},
                            statistics + sgd.apply(weights, clip_by_global_norm(grads, 1)));
  }

  Function in_parallel(Executor& executor) const {
    const DataParallel parallel(dim(x, 0), {.bucket_bytes = 64});
    return compile(executor, parallel.mean(loss), parallel.gradients(loss, weights));
  }

  Node x = placeholder("x", {Dim::dynamic(), 2, 4, 4}, kF64);
  Node y = placeholder("y", {Dim::dynamic()}, DType::i64);
  Node loss;
  Nodes weights;
  Updates statistics;
};

// Batches of 7, 7 and 1, so that shards are uneven and some are empty.
Batches batches_for(const Shard& shard) {
  return {{random_tensor({15, 2, 4, 4}, 1, kF64), random_tensor({15}, 2, DType::i64, 0, 5)},
          {.batch_size = 7, .shard = shard}};
}

void expect_near(const State& actual, const State& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [name, value] : expected)
    EXPECT_TRUE(is_near(actual.at(name), value, 1e-9)) << name;
}

TEST(DataParallel, TwentyStepsMatchOneProcessOnTheJoinedBatch) {
  const Model model;
  for (const ExecutorOptions& options : {all_options().front(), all_options().back()}) {
    Executor alone;
    Executor together = on_all_ranks(options);
    const Function joined_step =
        model.compile(alone, model.loss, gradients(model.loss, model.weights));
    const Function step = model.in_parallel(together);
    Batches whole = batches_for({});
    Batches shards = batches_for({rank(), ranks()});
    for (int k = 0; k < 20; ++k) {
      EXPECT_NEAR(step(shards.get(k / 3, k % 3))[0].item<double>(),
                  joined_step(whole.get(k / 3, k % 3))[0].item<double>(), 1e-9)
          << k;
    }
    expect_near(together.state(), alone.state());
    EXPECT_TRUE(is_as_on_rank_zero(together.state()));
  }
}

TEST(DataParallel, VariablesStartAsRankZerosWhateverTheSeedOrTheRestoredState) {
  const Model model;
  Executor alone({.seed = 5});
  Executor together = on_all_ranks({.seed = 5U + rank()});
  const Function joined_step = model.in_parallel(alone);
  const Function step = model.in_parallel(together);
  const State first = alone.state();
  const auto expect_equal_steps = [&] {
    joined_step(batches_for({}).get(0, 0));
    step(batches_for({rank(), ranks()}).get(0, 0));
    expect_near(together.state(), alone.state());
    EXPECT_TRUE(is_as_on_rank_zero(together.state()));
  };
  expect_equal_steps();
  alone.restore(first);
  if (rank() == 0) together.restore(first);
  expect_equal_steps();
  if (is_last_rank()) together.set(model.weights[0], Tensor::zeros(model.weights[0].shape(), kF64));
  expect_equal_steps();
}

TEST(DataParallel, ARankWithoutSamplesAddsNothingThoughItsMeanIsNan) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const Node w = variable("w", Tensor::full({}, 2));
  const Node loss = sqrt(reduce_mean(square(w * x)));
  const DataParallel parallel(dim(x, 0));
  const Function f =
      on_all_ranks().compile({x}, {parallel.mean(loss), parallel.gradients(loss, {w})[0]});
  const Tensors got = f({rank() == 0 ? vector_of({3}) : Tensor::zeros({0})});
  EXPECT_EQ(got[0].item<float>(), 6);
  EXPECT_EQ(got[1].item<float>(), 3);
  EXPECT_EQ(f({Tensor::zeros({0})})[1].item<float>(), 0);
}

TEST(DataParallel, DropoutDiffersByRankWhileItsStateDoesNot) {
  const Node w = variable("w", Tensor::zeros({256}));
  const Node mask = dropout(full({256}, 1));
  Executor executor = on_all_ranks();
  const Tensors got = executor.compile({}, {mask, broadcast(mask)}, {{w, all_reduce(mask)}})();
  EXPECT_EQ(got[0].to_vector<float>() == got[1].to_vector<float>(), rank() == 0);
  EXPECT_TRUE(has_same_bits(got[1], evaluate(mask)));
  EXPECT_EQ(executor.state().size(), 2U);
  EXPECT_TRUE(is_as_on_rank_zero(executor.state()));
}

TEST(DataParallel, BucketsLeaveWhileTheBackwardPassStillRuns) {
  const Node x = placeholder("x", {8, 16});
  Node h = x;
  for (const char* name : {"a", "b", "c"}) h = tanh(nn::Linear(name, 16, 16)(h));
  const DataParallel parallel(8, {.bucket_bytes = 1024});
  const Function step =
      on_all_ranks().compile({x}, {}, parallel.minimize(Sgd({.learning_rate = 1}), reduce_mean(h)));
  std::string order;
  for (const KernelProfile& kernel : step.profile({Tensor::zeros({8, 16})}, 1).kernels) {
    for (const char* kind : {"product", "collective", "await"}) {
      if (kernel.work.starts_with(kind)) order += kind[0];
    }
  }
  // The samples are counted beside the forward pass. Then each layer's gradient leaves at once.
  EXPECT_THAT(order, testing::MatchesRegex("cpppa(p+c){3}aaa"));
}

}  // namespace
}  // namespace weft
