#include "support/small_list.h"

namespace weft::detail {
namespace {

using CountCopies = SmallList;

TEST_F(CountCopies, CountsTheViewsThatWereMaterialisedAndAreStillNeeded) {
  const View x = feed("x", {2, 3});
  ops.reshape(x.flip(1), {6});
  list.results = {ops.map({6}, -Expr(ops.reshape(x.transpose({1, 0}), {6})))};
  EXPECT_EQ(after({kPrune, kSeparateRoots, kCountCopies}), R"(
kernel 0: map (3, 2)
  b2[3, 2] = 'x'[3, 2; strides 1, 3]
kernel 1: map (6), 1 op
  t0 = negate(b2[6])
  output0[6] = t0
)");
  EXPECT_EQ(list.bytes_copied, 24);
}

}  // namespace
}  // namespace weft::detail
