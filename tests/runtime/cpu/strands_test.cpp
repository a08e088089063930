#include <weft/runtime/cpu/strands.h>

#include "support/small_list.h"

namespace weft::detail::cpu {
namespace {

class Strands : public SmallList {
 protected:
  size_t count_for(const View& result, int threads = 2) {
    list.results = {result};
    after({kSeparateRoots, kSchedule, kPlace});
    return strands_of({std::make_shared<KernelList>(list), 0, 100}, threads).size();
  }

  View rows(const Extents& dims) { return ops.map(dims, exp(Expr(feed("x", dims)))); }
};

TEST_F(Strands, ShareOutRowsThatNeverMeet) {
  const View product = ops.matmul(rows({24, 32}), feed("w", {32, 64}));
  const View halves = ops.map({24, 32}, Expr(product.slice(1, 0, 32)) * product.slice(1, 32, 32));
  EXPECT_EQ(count_for(*halves.reshape({24 * 32}), 5), 4);
}

TEST_F(Strands, LeaveABodyWholeThatTransposes) {
  const View x = rows({32, 32});
  EXPECT_EQ(count_for(ops.map({32, 32}, Expr(x) + x.transpose({1, 0}))), 1);
}

TEST_F(Strands, LeaveABodyWholeThatReadsTheNextRow) {
  const View x = rows({34, 32});
  EXPECT_EQ(count_for(ops.map({32, 32}, Expr(x.slice(0, 0, 32)) + x.slice(0, 1, 32))), 1);
}

TEST_F(Strands, LeaveABodyWholeThatMultipliesByItsOwnRows) {
  EXPECT_EQ(count_for(ops.matmul(feed("mix", {32, 32}), rows({32, 32}))), 1);
}

TEST_F(Strands, LeaveLargeWeightsToBeSharedByColumns) {
  EXPECT_EQ(count_for(ops.matmul(rows({16, 256}), feed("w", {256, 2048}))), 1);
}

TEST(StrandedLoop, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Node x = given(random_tensor({20, 24, 8}, 1));
  for (const Node& last : {nn::Lstm("lstm", 8, 32)(x).h, nn::Gru("gru", 8, 48)(x).h}) {
    Nodes outputs = gradients(reduce_sum(square(last)), variables(last));
    outputs.push_back(last);
    const Tensors alone = Executor({.threads = 1}).compile({}, outputs)();
    for (const int threads : {2, 3, 5}) {
      const Tensors shared = Executor({.threads = threads}).compile({}, outputs)();
      for (size_t index = 0; index < alone.size(); ++index)
        EXPECT_TRUE(has_same_bits(shared[index], alone[index])) << threads << ", " << index;
    }
  }
}

}  // namespace
}  // namespace weft::detail::cpu
