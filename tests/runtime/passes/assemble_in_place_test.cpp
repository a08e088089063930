#include "support/small_list.h"

namespace weft::detail {
namespace {

class AssembleInPlace : public SmallList {
 protected:
  // Two pieces make a (2, 3, 4), whose copy in this order and dtype a product reads.
  View record(const std::vector<int>& order, DType dtype, Write second = Write::replace) {
    View whole = ops.allocate({2, 3, 4}, DType::f32);
    ops.store(whole, feed("ground", {2, 3, 4}), Write::replace);
    ops.store(whole.slice(0, 1, 1), feed("piece", {1, 3, 4}), second);
    const View turned = whole.transpose(order);
    const View copy = dtype == DType::f32 ? turned : ops.map(turned.dims, Expr(turned).cast(dtype));
    list.results = {ops.gather(ops.reshape(copy, {24}), feed("at", {5}, DType::i64), 0)};
    return whole;
  }

  void expect_no_change() {
    const std::string before = after({kSeparateRoots, kFuse});
    EXPECT_EQ(after({kAssembleInPlace}), before);
  }
};

TEST_F(AssembleInPlace, PiecesGoStraightToACopyInAnotherOrderAndDtype) {
  record({1, 0, 2}, DType::bf16);
  EXPECT_EQ(after({kSeparateRoots, kFuse, kAssembleInPlace}), R"(
kernel 0: map (2, 3, 4)
  t0 = bf16('ground'[2, 3, 4])
  b3[2, 3, 4; strides 4, 8, 1] = t0
kernel 1: map (1, 3, 4)
  t0 = bf16('piece'[1, 3, 4])
  b3[1, 3, 4; strides 0, 8, 1; offset 4] = t0
kernel 2: gather (5)
  output0[5] = gather(b3[24], 'at'[5])
)");
}

TEST_F(AssembleInPlace, PiecesAreNotAddedUpInANarrowerDtype) {
  record({1, 0, 2}, DType::bf16, Write::add);
  expect_no_change();
}

TEST_F(AssembleInPlace, NeighboursAreNotScattered) {
  record({2, 0, 1}, DType::f32);
  expect_no_change();
}

TEST_F(AssembleInPlace, ABufferWithAnotherReaderStays) {
  const View whole = record({1, 0, 2}, DType::f32);
  list.results.push_back(ops.reduce(Reducer::sum, whole.dims, whole, {true, true, true}));
  expect_no_change();
}

}  // namespace
}  // namespace weft::detail
