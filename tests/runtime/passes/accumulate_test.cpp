#include "support/small_list.h"

namespace weft::detail {
namespace {

class Accumulate : public SmallList {
 protected:
  // `dense + sparse`, where that is one piece on a ground of this number.
  void record_sum(double ground) {
    const View dense = feed("dense", {8});
    const View piece = feed("piece", {2});
    const View sparse = ops.allocate({8}, DType::f32);
    ops.store(sparse, ground, Write::replace);
    ops.store(sparse.slice(0, 3, 2), piece, Write::add);
    list.results = {ops.map({8}, Expr(dense) + sparse)};
  }

  // The sum of pieces of a (2, 3) matrix, each on a ground of its own.
  void record_columns(const std::vector<int64_t>& columns) {
    const View piece = feed("piece", {2, 1});
    std::optional<View> sum;
    for (const int64_t column : columns) {
      const View sparse = ops.allocate({2, 3}, DType::f32);
      ops.store(sparse, 0.0, Write::replace);
      ops.store(sparse.slice(1, column, 1), piece, Write::add);
      sum = sum ? ops.map({2, 3}, Expr(*sum) + sparse) : sparse;
    }
    list.results = {sum.value()};
  }
};

TEST_F(Accumulate, AddsThePiecesToTheOtherTerm) {
  record_sum(0);
  EXPECT_EQ(after({kSeparateRoots, kAccumulate}), R"(
kernel 0: map (8)
  output0[8] = 'dense'[8]
kernel 1: map (2)
  output0[2; offset 3] += 'piece'[2]
)");
}

TEST_F(Accumulate, WidensAPieceOfAHalfTypeAndNotItsGround) {
  const View dense = feed("dense", {8});
  const View sparse = ops.allocate({8}, DType::bf16);
  ops.store(sparse, 0.0, Write::replace);
  ops.store(sparse.slice(0, 3, 2), feed("piece", {2}, DType::bf16), Write::add);
  list.results = {ops.map({8}, Expr(dense) + ops.map({8}, Expr(sparse).cast(DType::f32)))};
  EXPECT_EQ(after({kSeparateRoots, kAccumulate}), R"(
kernel 0: map (8)
  output0[8] = 'dense'[8]
kernel 1: map (2)
  t0 = f32('piece'[2])
  output0[2; offset 3] += t0
)");
}

TEST_F(Accumulate, NeedsNoZerosUnderPiecesThatCoverAll) {
  record_columns({2, 0, 1});
  EXPECT_EQ(after({kSeparateRoots, kAccumulate}), R"(
kernel 0: map (2, 1)
  output0[2, 1; strides 3, 0; offset 2] = 'piece'[2, 1]
kernel 1: map (2, 1)
  output0[2, 1; strides 3, 0] = 'piece'[2, 1]
kernel 2: map (2, 1)
  output0[2, 1; strides 3, 0; offset 1] = 'piece'[2, 1]
)");
}

TEST_F(Accumulate, KeepsTheZerosUnderAsManyPiecesThatOverlap) {
  record_columns({2, 0, 2});
  EXPECT_THAT(after({kSeparateRoots, kAccumulate}), testing::HasSubstr("output0[2, 3] = 0.0"));
}

TEST_F(Accumulate, LeavesAGroundThatIsNotZero) {
  record_sum(1);
  const std::string before = after({kSeparateRoots});
  EXPECT_EQ(after({kAccumulate}), before);
}

TEST_F(Accumulate, RefusesAFusedList) {
  record_sum(0);
  after({kSeparateRoots, kFuse});
  EXPECT_ERROR(kAccumulate.run(list), "the pass accumulate is out of order");
}

}  // namespace
}  // namespace weft::detail
