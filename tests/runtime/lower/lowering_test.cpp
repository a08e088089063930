#include <weft/graph/lowering.h>
#include <weft/runtime/lower/graph_fingerprint.h>

#include "support/lambda_op.h"
#include "support/small_list.h"

namespace weft::detail {
namespace {

class LoweringNodes : public SmallList {
 protected:
  // Lowers `output` with `view` in place of `input`.
  View lower(const Node& output, const Node& input, const View& view) {
    const Subgraph graph({&output, 1}, {input});
    Lowering lowering(graph, recorder);
    lowering.give(input, view);
    lowering.run();
    for (Kernel& kernel : list.kernels) kernel.source = {};
    return lowering.view_of(output);
  }
};

TEST_F(LoweringNodes, StartsFromAnyViewOfAnInnerNodeAndCanRunAgain) {
  const Node inner = exp(placeholder("never_fed", {Dim::dynamic()}));
  const View rows = feed("rows", {2, 3});
  const View first = lower(-inner, inner, *rows.slice(0, 1, 1).reshape({3}));
  list.results = {lower(-inner, inner, first.slice(0, 0, 2))};
  EXPECT_EQ(after({}), R"(
kernel 0: map (3), 1 op
  t0 = negate('rows'[3; offset 3])
  b1[3] = t0
kernel 1: map (2), 1 op
  t0 = negate(b1[2])
  b2[2] = t0
output0 is b2[2]
)");
}

TEST_F(LoweringNodes, NamesALeafThatWasNotGiven) {
  const Node a = placeholder("a", {2});
  EXPECT_ERROR(lower(a + placeholder("b", {2}), a, feed("a", {2})), "'b' has no value");
}

uint64_t print_of(const std::function<Node(const Node&)>& build) {
  const Node x = placeholder("x", {Dim::dynamic(), 4, 4});
  return fingerprint_of(Signature({x}, {build(x)}, {}), 2);
}

TEST(GraphFingerprint, TellsOpsApartByTheirOptionsAlone) {
  const std::vector<std::function<Node(const Node&, int)>> with_option{
      [](const Node& x, int k) { return softmax(x, k); },
      [](const Node& x, int k) { return reduce_sum(x, k); },
      [](const Node& x, int k) { return cumsum(x, k); },
      [](const Node& x, int k) { return flip(x, k); },
      [](const Node& x, int k) { return swapaxes(x, k, 1); },
      [](const Node& x, int k) { return gelu(x, {.approximate = k == 1}); },
      [](const Node& x, int k) { return attention(x, x, x, {.causal = k == 1}); },
      [](const Node& x, int k) {
        return softmax(reshape(x, {-1, 7, 7}), k);
      },
  };
  for (const auto& build : with_option) {
    const auto print = [&](int k) { return print_of([&](const Node& x) { return build(x, k); }); };
    EXPECT_EQ(print(1), print(1));
    EXPECT_NE(print(1), print(2)) << &build - with_option.data();
  }
}

TEST(GraphFingerprint, LetsEachRankSliceAPartOfItsOwn) {
  const auto print_on = [](int64_t rank) {
    const Node x = placeholder("x", {Dim::dynamic(), 4});
    const Node loss = reduce_sum(square(slice(x, 0, 64 * rank, 64 * rank + 64)));
    return fingerprint_of(Signature({x}, {loss, gradients(loss, {x})[0]}, {}), 2);
  };
  EXPECT_EQ(print_on(0), print_on(1));
}

TEST(GraphFingerprint, NeverRunsAUsersOp) {
  int calls = 0;
  const auto counted = [&](ComputeContext& context) {
    ++calls;
    return context.input(0);
  };
  print_of([&](const Node& x) { return custom({x}, counted); });
  EXPECT_EQ(calls, 0);
}

}  // namespace
}  // namespace weft::detail
