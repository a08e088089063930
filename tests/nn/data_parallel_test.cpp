// In one process. tests/mpi has the tests with several.
#include "support/lambda_op.h"

namespace weft {
namespace {

TEST(DataParallel, InOneProcessItChangesNoBitAndCopiesNothing) {
  const Node x = placeholder("x", {Dim::dynamic(), 8});
  const Node loss = reduce_mean(square(nn::Linear("b", 16, 1)(tanh(nn::Linear("a", 8, 16)(x)))));
  const Adam adam({.learning_rate = 0.1});
  const DataParallel parallel(dim(x, 0));
  Executor plain;
  Executor wrapped;
  const Function usual = plain.compile({x}, {loss}, adam.minimize(loss));
  const Function step = wrapped.compile({x}, {parallel.mean(loss)}, parallel.minimize(adam, loss));
  for (int k = 0; k < 3; ++k) {
    const Tensor batch = random_tensor({5, 8}, k);
    EXPECT_TRUE(has_same_bits(step({batch})[0], usual({batch})[0]));
  }
  for (const auto& [name, value] : plain.state())
    EXPECT_TRUE(has_same_bits(wrapped.state().at(name), value));
  EXPECT_LE(step.stats().kernels, usual.stats().kernels);
}

TEST(DataParallel, BadArgumentsAreErrors) {
  const Node x = placeholder("x", {2});
  EXPECT_ERROR(DataParallel(-1), "the number of samples cannot be -1");
  EXPECT_ERROR(DataParallel{x}, "the number of samples");
  EXPECT_ERROR(all_reduce(x > 0), "all_reduce");
  EXPECT_ERROR(all_reduce(Nodes{x}, {.bucket_bytes = -1}), "bucket_bytes cannot be -1");
  EXPECT_ERROR(broadcast(x, -1), "the root cannot be -1");
  EXPECT_ERROR(evaluate(broadcast(given({1}), 1)), "the root 1 is not in [0, 1)");
  const Node undeclared =
      custom({given({1})}, [](ComputeContext& c) { return c.collective({c.input(0)}, {}); });
  EXPECT_ERROR(evaluate(undeclared), "must say so in is_collective");
}

}  // namespace
}  // namespace weft
