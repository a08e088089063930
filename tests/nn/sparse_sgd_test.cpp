#include "support/helpers.h"

namespace weft {
namespace {

class SparseSgd : public testing::Test {
 protected:
  // From `[low, end)`, with repeats.
  static Node indices(const Shape& shape, int low, int end) {
    return given(random_tensor(shape, 7, DType::f64, low, end).astype(DType::i64));
  }

  static Tensor after_step(const Node& table, const Updates& updates,
                           const ExecutorOptions& options = {}) {
    Executor executor(options);
    executor.compile({}, {}, updates)();
    return executor.get(table);
  }

  void expect_as_dense(const Node& table, const Node& loss, double tolerance = 0) const {
    const DType wide = arithmetic_dtype(table.dtype());
    const Node stepped = cast(table, wide) - 0.25 * cast(gradients(loss, {table})[0], wide);
    const Tensor expected = evaluate(cast(stepped, table.dtype()));
    for (const ExecutorOptions& options : all_options()) {
      EXPECT_TRUE(
          is_near(after_step(table, sgd_.minimize(loss, {table}), options), expected, tolerance))
          << describe(options);
    }
  }

  Sgd sgd_{{.learning_rate = 0.25}};
};

TEST_F(SparseSgd, TouchesOnlyTheRowsThatWereLookedUp) {
  for (const DType dtype : {DType::f32, DType::bf16}) {
    for (const int lookups : {1, 3}) {
      const nn::Embedding table("table", 100000, 8, {.dtype = dtype, .weight_init = init::ones()});
      const Node rows = placeholder("rows", {Dim::dynamic()}, DType::i64);
      Node loss = reduce_sum(square(table(rows)));
      for (int more = 1; more < lookups; ++more) loss += reduce_sum(table(rows + more));
      const Function step = Executor().compile({rows}, {loss}, sgd_.minimize(loss));
      for (const KernelProfile& kernel : step.profile({counting({32}, DType::i64)}, 1).kernels) {
        EXPECT_THAT(kernel.work, testing::Not(testing::StartsWith("map (100000")));
      }
      EXPECT_LT(step.stats().arena_bytes, 100000);
    }
  }
}

TEST_F(SparseSgd, GivesWhatADenseStepGives) {
  const Node table = given(random_tensor({3000, 3}, 1));
  for (const int64_t count : {0, 1, 40, 600, 2000}) {
    expect_as_dense(table, reduce_sum(sin(gather(table, indices({count}, -20, 20)))));
  }
  const Node twice = embedding(indices({5, 2}, 0, 4), table) * embedding(indices({2}, 2, 9), table);
  expect_as_dense(table, reduce_sum(twice), 1e-6);
  expect_as_dense(table, reduce_sum(twice) + reduce_sum(square(table)), 1e-6);

  const Node cube = given(random_tensor({9, 50, 2}, 2));
  for (const int64_t count : {3, 30}) {
    const Node columns = gather(cube, indices({count, 2}, 0, 5), -2);
    expect_as_dense(cube, reduce_sum(sin(columns)));
    expect_as_dense(cube, reduce_sum(columns) + reduce_sum(gather(cube, indices({}, 0, 9))));
  }
  const Node half = given(random_tensor({100, 2}, 3, DType::bf16));
  expect_as_dense(half, reduce_sum(gather(half, indices({20}, 0, 5))));
}

TEST_F(SparseSgd, SmallStepsOfOneRowAddUpFirst) {
  const Node table = variable("table", Tensor::full({10000}, 1));
  const Node loss = reduce_sum(gather(table, full({1024}, 3, DType::i64))) * 0x1p-28;
  EXPECT_EQ(after_step(table, sgd_.minimize(loss)).data<float>()[3], 1 - 0x1p-20F);
}

TEST_F(SparseSgd, ABadIndexChangesNothing) {
  const Node table = variable("table", Tensor::zeros({100, 2}));
  const Node loss = reduce_sum(embedding(given({1, 100}, DType::i64), table));
  Executor executor;
  EXPECT_ERROR(executor.compile({}, {}, sgd_.minimize(loss))(), "the index 100 is outside");
  EXPECT_TRUE(is_near(executor.get(table), Tensor::zeros({100, 2})));
}

TEST_F(SparseSgd, TheStepCanBeDifferentiated) {
  const Node table = variable("table", Tensor::full({9}, 1));
  const Node loss = reduce_sum(square(gather(table, given({2}, DType::i64))));
  const Node stepped = sgd_.minimize(loss).back().value;
  EXPECT_TRUE(gives(derivative(stepped, table), {1, 1, 0.5, 1, 1, 1, 1, 1, 1}));
}

}  // namespace
}  // namespace weft
