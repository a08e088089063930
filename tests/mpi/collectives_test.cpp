#include "mpi/ranks.h"

namespace weft {
namespace {

double sum_of_ranks() { return ranks() * (ranks() - 1) / 2.0; }

TEST(AllReduce, AddsEveryDtypeAndLength) {
  Nodes xs;
  for (const DType dtype : {DType::f16, DType::f32, DType::f64, DType::i32, DType::i64}) {
    for (const int64_t length : {0, 1, 7}) {
      xs.push_back(constant(counting({length}, dtype)) + cast(process_rank(), dtype));
    }
  }
  const Tensors sums = on_all_ranks().compile({}, all_reduce(xs, {.bucket_bytes = 40}))();
  for (size_t index = 0; index < xs.size(); ++index) {
    Values expected(sums[index].size());
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = i * ranks() + sum_of_ranks();
    EXPECT_EQ(sums[index].dtype(), xs[index].dtype());
    EXPECT_EQ(sums[index].shape(), xs[index].shape());
    EXPECT_EQ(sums[index].to_vector<double>(), expected);
  }
}

TEST(AllReduce, GivesEveryRankTheSameBitsOfALargeStridedSum) {
  const Node x = placeholder("x", {Dim::dynamic(), 1001});
  const Tensor sum =
      on_all_ranks().evaluate(all_reduce(transpose(x)), {{x, random_tensor({301, 1001}, rank())}});
  EXPECT_TRUE(is_as_on_rank_zero({{"sum", sum}}));
  Node expected = full({}, 0);
  for (int other = 0; other < ranks(); ++other)
    expected += constant(random_tensor({301, 1001}, other));
  EXPECT_TRUE(is_near(sum, evaluate(transpose(expected)), 1e-6));
}

TEST(Broadcast, KeepsTheRootsBits) {
  for (const DType dtype : {DType::boolean, DType::bf16, DType::f64}) {
    const auto values_on = [&](int other) {
      return vector_of({-0.0, kNan, 1e-310, other == 1 ? 1.0 : 0.0, 5}, dtype);
    };
    const Node x = placeholder("x", {5}, dtype);
    EXPECT_TRUE(has_same_bits(on_all_ranks().evaluate(broadcast(x, 1), {{x, values_on(rank())}}),
                              values_on(1)));
  }
}

TEST(Collectives, DifferentiateTheSumOfAllRanksOutputs) {
  const Node x = cast(process_rank() + 1, DType::f64);
  const Node of_sum = derivative(square(all_reduce(x)), x);
  const Tensors got = on_all_ranks().compile(
      {}, {of_sum, derivative(of_sum, x), derivative(x * broadcast(x, 1), x), process_count()})();
  const double total = sum_of_ranks() + ranks();
  EXPECT_EQ(got[0].item<double>(), 2 * ranks() * total);
  EXPECT_EQ(got[1].item<double>(), 2 * ranks() * ranks());
  EXPECT_EQ(got[2].item<double>(), 2 + (rank() == 1 ? total : 0));
  EXPECT_EQ(got[3].item<int>(), ranks());
}

TEST(Collectives, AFunctionWithoutThemRunsOnOneRankAlone) {
  Executor executor = on_all_ranks();
  if (is_last_rank()) {
    EXPECT_EQ(executor.evaluate(process_rank()).item<int>(), ranks() - 1);
  }
  EXPECT_EQ(executor.evaluate(all_reduce(process_rank())).item<double>(), sum_of_ranks());
}

TEST(Collectives, TheirResultMayBecomeAVariable) {
  const Node a = variable("a", Tensor::full({6}, 1));
  const Node b = variable("b", Tensor::full({6}, 5));
  Executor executor = on_all_ranks();
  executor.compile({}, {}, {{a, all_reduce(b)}, {b, broadcast(a)}})();
  EXPECT_EQ(executor.get(a).to_vector<double>(), Values(6, 5 * ranks()));
  EXPECT_EQ(executor.get(b).to_vector<double>(), Values(6, 1));
}

}  // namespace
}  // namespace weft
