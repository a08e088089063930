#include "support/small_list.h"

namespace weft::detail {
namespace {

using Prune = SmallList;

TEST_F(Prune, KeepsWhatAResultOrAnAssignmentNeeds) {
  const View x = feed("x", {4});
  const View w = stored("w", {4});
  const View unused = ops.map({4}, exp(Expr(x)));
  ops.map({4}, log(Expr(unused)));
  list.results = {ops.map({4}, -Expr(x))};
  list.assignments = {{w.buffer, ops.map({4}, Expr(w) + x)}};
  EXPECT_EQ(after({kPrune}), R"(
kernel 0: map (4), 1 op
  t0 = negate('x'[4])
  b4[4] = t0
kernel 1: map (4), 1 op
  t0 = add('w'[4], 'x'[4])
  b5[4] = t0
output0 is b4[4]
'w' becomes b5[4]
)");
}

TEST_F(Prune, KeepsAnExchangeThatOtherRanksWaitForButNotAnUnusedCallback) {
  const View x = feed("x", {4});
  ops.host({x}, {4}, DType::f32, [](auto&&...) {});
  ops.collective({x}, std::nullopt);
  EXPECT_EQ(after({kPrune}), R"(
kernel 0: map (4)
  b2[4] = 'x'[4]
kernel 1: collective (4)
  b2[4], b3[4] = collective()
kernel 2: await (4)
  b2[4], b3[4] = await()
)");
}

TEST_F(Prune, KeepsAKernelOfWhichOneOutputIsNeeded) {
  const View x = feed("x", {4});
  list.results = {ops.host({x}, {{{4}, DType::f32}, {{2}, DType::i64}}, [](auto&&...) {})[1]};
  EXPECT_EQ(after({kPrune}), R"(
kernel 0: host (4)
  b1[4], b2[2] = host('x'[4])
output0 is b2[2]
)");
}

TEST_F(Prune, DropsWhatOnlyAnEmptyResultViews) {
  list.results = {ops.map({4}, -Expr(feed("x", {4}))).slice(0, 0, 0)};
  EXPECT_EQ(after({kPrune, kSeparateRoots}), "\n");
}

TEST_F(Prune, RefusesAScheduledListWhoseUpdatesItWouldDrop) {
  const View w = stored("w", {4});
  list.assignments = {{w.buffer, ops.map({4}, -Expr(w))}};
  const std::string scheduled = after({kSeparateRoots, kSchedule});
  EXPECT_ERROR(kPrune.run(list), "the pass prune is out of order");
  EXPECT_EQ(after({}), scheduled);
}

}  // namespace
}  // namespace weft::detail
