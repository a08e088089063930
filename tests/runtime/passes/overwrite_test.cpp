#include "support/small_list.h"

namespace weft::detail {
namespace {

using Overwrite = SmallList;

TEST_F(Overwrite, TakesADyingInputOnlyThroughTheSameIndexMapping) {
  const View first = ops.map({4}, exp(Expr(feed("x", {4}))));
  const View second = ops.map({4}, -Expr(first));
  const View third = ops.map({4}, log(Expr(second.flip(0))));
  list.results = {ops.map({4}, abs(Expr(third)))};
  EXPECT_EQ(after({kSeparateRoots, kSchedule, kOverwrite}), R"(
kernel 0: map (4), 1 op
  t0 = exp('x'[4])
  b1[4] = t0
kernel 1: map (4), 1 op
  t0 = negate(b1[4])
  b1[4] = t0
kernel 2: map (4), 1 op
  t0 = log(b1[4; strides -1; offset 3])
  b3[4] = t0
kernel 3: map (4), 1 op
  t0 = abs(b3[4])
  output0[4] = t0
)");
}

TEST_F(Overwrite, DropsTheCopyOfAVariableOntoItself) {
  const View w = stored("w", {8});
  const View patched = ops.allocate({8}, DType::f32);
  ops.store(patched, w, Write::replace);
  ops.store(patched.slice(0, 3, 2), feed("piece", {2}), Write::replace);
  list.assignments = {{w.buffer, patched}};
  EXPECT_EQ(after({kSeparateRoots, kSchedule, kOverwrite}), R"(
kernel 0: map (2)
  'w'[2; offset 3] = 'piece'[2]
)");
}

}  // namespace
}  // namespace weft::detail
