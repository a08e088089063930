#include "support/small_list.h"

namespace weft::detail {
namespace {

using SeparateRoots = SmallList;

TEST_F(SeparateRoots, CopiesAFeedAViewAndASecondUse) {
  const View x = feed("x", {4});
  const View w = stored("w", {4});
  const View y = ops.map({4}, -Expr(x));
  list.results = {y, x, y.flip(0)};
  list.assignments = {{w.buffer, y}};
  EXPECT_EQ(after({kSeparateRoots}), R"(
kernel 0: map (4), 1 op
  t0 = negate('x'[4])
  output0[4] = t0
kernel 1: map (4)
  output1[4] = 'x'[4]
kernel 2: map (4)
  output2[4] = output0[4; strides -1; offset 3]
kernel 3: map (4)
  b5[4] = output0[4]
'w' becomes b5[4]
)");
}

}  // namespace
}  // namespace weft::detail
