#include <weft/runtime/backend/repeat_maps.h>

#include "support/small_list.h"

namespace weft::detail {
namespace {

class RepeatMaps : public SmallList {
 protected:
  // Two kernels read `shared`.
  void record_readers_of(const Expr& shared) {
    const View value = ops.map({4, 8}, shared);
    const View sums = ops.reduce(Reducer::sum, {4, 8}, value, {false, true});
    list.results = {ops.map({4, 8}, Expr(value) / sums)};
  }
};

TEST_F(RepeatMaps, ComputesAgainWhatFollowsFromFewerBytes) {
  record_readers_of(exp(Expr(feed("x", {4, 8}, DType::bf16))));
  EXPECT_EQ(after({kSeparateRoots, kFuse, kRepeatMaps}), R"(
kernel 0: reduce (4, 1) over 8, 1 op
  t0 = f32('x'[4, 8])
  t1 = exp(t0)
  t2 = sum(t1)
  b2[4, 1] = t2
kernel 1: map (4, 8), 2 ops
  t0 = f32('x'[4, 8])
  t1 = exp(t0)
  t2 = divide(t1, b2[4, 8; strides 1, 0])
  output0[4, 8] = t2
)");
}

TEST_F(RepeatMaps, LeavesAValueStoredThatFollowsFromMore) {
  const View a = feed("a", {4, 8});
  const View b = feed("b", {4, 8});
  record_readers_of(Expr(a) * b + feed("c", {4, 8}));
  const std::string fused = after({kSeparateRoots, kFuse});
  EXPECT_EQ(after({kRepeatMaps}), fused);
}

TEST_F(RepeatMaps, StoresAHalfInThePlaceOfItsWidening) {
  const View a = feed("a", {4, 8});
  const View b = feed("b", {4, 8});
  const View rounded = ops.map({4, 8}, (Expr(a) * b + feed("c", {4, 8})).cast(DType::bf16));
  record_readers_of(Expr(rounded).cast(DType::f32));
  after({kSeparateRoots, kFuse, kRepeatMaps});
  ASSERT_EQ(list.kernels[0].before.stores.size(), 1);
  EXPECT_EQ(list.kernels[0].before.stores[0].view.dtype, DType::bf16);
}

}  // namespace
}  // namespace weft::detail
