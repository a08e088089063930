#include "support/small_list.h"

namespace weft::detail {
namespace {

using Schedules = SmallList;

TEST_F(Schedules, WriteAVariableAfterItsLastReadAndTheLastCheck) {
  const View w = stored("w", {4});
  list.assignments = {{w.buffer, ops.map({4}, -Expr(w))}};
  const View labels = feed("labels", {4}, DType::i64);
  const View is_valid = feed("is_valid", {4}, DType::boolean);
  list.results = {ops.map({4}, exp(Expr(w))), ops.checked(labels, is_valid, "bad")};
  EXPECT_EQ(after({kSeparateRoots, kSchedule}), R"(
kernel 0: map (4), 1 op
  t0 = exp('w'[4])
  output0[4] = t0
kernel 1: check (4)
  output1[4] = check('labels'[4], 'is_valid'[4])
kernel 2: map (4), 1 op
  t0 = negate('w'[4])
  'w'[4] = t0
)");
}

TEST_F(Schedules, CompleteASwapWithACopy) {
  const View a = stored("a", {4});
  const View b = stored("b", {4});
  list.assignments = {{a.buffer, b}, {b.buffer, a}};
  EXPECT_EQ(after({kSeparateRoots, kSchedule}), R"(
kernel 0: map (4)
  b2[4] = 'b'[4]
kernel 1: map (4)
  'b'[4] = 'a'[4]
kernel 2: map (4)
  'a'[4] = b2[4]
)");
}

TEST_F(Schedules, OverlapAnExchangeWithOtherWork) {
  const View x = feed("x", {4});
  const View sum = ops.collective({x}, std::nullopt);
  list.results = {sum, ops.map({4}, -Expr(x))};
  EXPECT_EQ(after({kSeparateRoots, kSchedule}), R"(
kernel 0: map (4)
  output0[4] = 'x'[4]
kernel 1: collective (4)
  output0[4], b2[4] = collective()
kernel 2: map (4), 1 op
  t0 = negate('x'[4])
  output1[4] = t0
kernel 3: await (4)
  output0[4], b2[4] = await()
)");
}

}  // namespace
}  // namespace weft::detail
