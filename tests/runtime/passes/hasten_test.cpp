#include "support/small_list.h"

namespace weft::detail {
namespace {

using Hasten = SmallList;

TEST_F(Hasten, MovesAReductionUpToItsInput) {
  const View first = ops.map({4}, exp(Expr(feed("x", {4}))));
  const View second = ops.map({4}, log(Expr(first)));
  list.results = {ops.map({4}, abs(Expr(second))), ops.reduce(Reducer::sum, {4}, first, {true})};
  kSeparateRoots.run(list);
  list.facts = {Fact::scheduled};
  EXPECT_EQ(after({kHasten}), R"(
kernel 0: map (4), 1 op
  t0 = exp('x'[4])
  b1[4] = t0
kernel 1: reduce (1) over 4
  t0 = sum(b1[4])
  output1[1] = t0
kernel 2: map (4), 1 op
  t0 = log(b1[4])
  b2[4] = t0
kernel 3: map (4), 1 op
  t0 = abs(b2[4])
  output0[4] = t0
)");
}

// The value of the update is ready after the first kernel.
class HastenAnUpdate : public SmallList {
 protected:
  std::string after_updating_last() {
    kSeparateRoots.run(list);
    list.kernels.push_back(copy_kernel(next, w, {}));
    list.facts = {Fact::scheduled};
    return after({kHasten});
  }

  const View w = stored("w", {4});
  const View next = ops.map({4}, exp(Expr(feed("x", {4}))));
};

TEST_F(HastenAnUpdate, UpToTheLastReadOfTheOldValue) {
  list.results = {ops.map({4}, -Expr(w)), ops.map({4}, -Expr(feed("y", {4})))};
  EXPECT_EQ(after_updating_last(), R"(
kernel 0: map (4), 1 op
  t0 = exp('x'[4])
  b2[4] = t0
kernel 1: map (4), 1 op
  t0 = negate('w'[4])
  output0[4] = t0
kernel 2: map (4)
  'w'[4] = b2[4]
kernel 3: map (4), 1 op
  t0 = negate('y'[4])
  output1[4] = t0
)");
}

TEST_F(HastenAnUpdate, UpToTheLastCheck) {
  const View labels = feed("labels", {4}, DType::i64);
  list.results = {ops.checked(labels, feed("is_valid", {4}, DType::boolean), "bad"),
                  ops.map({4}, -Expr(feed("y", {4})))};
  EXPECT_EQ(after_updating_last(), R"(
kernel 0: map (4), 1 op
  t0 = exp('x'[4])
  b2[4] = t0
kernel 1: check (4)
  output0[4] = check('labels'[4], 'is_valid'[4])
kernel 2: map (4)
  'w'[4] = b2[4]
kernel 3: map (4), 1 op
  t0 = negate('y'[4])
  output1[4] = t0
)");
}

}  // namespace
}  // namespace weft::detail
