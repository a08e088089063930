#include "support/small_list.h"

namespace weft::detail {
namespace {

// Each test breaks one thing in a list that is right.
class Verifier : public SmallList {
 protected:
  void SetUp() override {
    const View hidden = ops.map({4}, exp(Expr(x)));
    const View sum = ops.map({4}, Expr(hidden.flip(0)) + w);
    list.results = {ops.checked(ops.map({4}, Expr(sum).cast(DType::i64)), Expr(x) > 0, "bad")};
    list.assignments = {{w.buffer, ops.map({4}, -Expr(w))}};
    verify(list);
  }

  Stage& stage(size_t kernel) { return list.kernels[kernel].after; }

  View x = feed("x", {4});
  View w = stored("w", {4});
};

TEST_F(Verifier, FindsAViewOutsideItsBuffer) {
  stage(1).loads[0].offset = 2;
  EXPECT_ERROR(verify(list), "kernel 1 views elements -1 to 2 of buffer 2, which has 4");
}

TEST_F(Verifier, FindsAViewOfAnotherDtypeOrShape) {
  stage(0).loads[0].dims = {3};
  EXPECT_ERROR(verify(list), "kernel 0 has a view of (3) in a stage of (4)");
  stage(0).loads[0].dtype = DType::i32;
  EXPECT_ERROR(verify(list), "kernel 0 views buffer 0, which is f32, as i32");
}

TEST_F(Verifier, FindsFaultyCode) {
  stage(0).code[1].dtype = DType::f64;
  EXPECT_ERROR(verify(list), "kernel 0 mixes dtypes in exp");
  stage(0).code[1].args[0] = 1;
  EXPECT_ERROR(verify(list), "kernel 0 uses value 1 before it is computed");
}

TEST_F(Verifier, FindsAReadBeforeItsWrite) {
  std::swap(list.kernels[0], list.kernels[1]);
  EXPECT_ERROR(verify(list), "kernel 0 reads buffer 2 before any kernel writes it");
}

TEST_F(Verifier, FindsAResultThatNothingWrites) {
  list.results[0] = list.add_buffer({4}, DType::f32);
  EXPECT_ERROR(verify(list), "a result or an assignment reads buffer");
}

TEST_F(Verifier, FindsAWriteToAFeed) {
  list.kernels.push_back(copy_kernel(w, x, {}));
  EXPECT_ERROR(verify(list), "writes buffer 0, which is read-only");
}

TEST_F(Verifier, FindsASecondStoreUnlessAPassHasAllowedIt) {
  stage(0).stores.push_back({list.add_buffer({4}, DType::f32), 0});
  EXPECT_ERROR(verify(list), "kernel 0 has more than one store");
  list.facts.remove({Fact::one_store});
  verify(list);
}

TEST_F(Verifier, FindsAnUpdateBeforeScheduling) {
  list.kernels.push_back(copy_kernel(x, w, {}));
  EXPECT_ERROR(verify(list), "writes a variable before the list is scheduled");
}

TEST_F(Verifier, FindsADeadKernelAfterPruning) {
  after({kPrune});
  ops.map({4}, log(Expr(x)));
  EXPECT_ERROR(verify(list), "is not needed");
}

TEST_F(Verifier, FindsRootsThatShareABuffer) {
  after({kSeparateRoots});
  list.results.push_back(list.results[0]);
  EXPECT_ERROR(verify(list), "result 1 has no buffer of its own");
}

TEST_F(Verifier, FindsAnUpdateBeforeAKernelThatCanFail) {
  after({kSeparateRoots, kSchedule});
  std::swap(list.kernels.end()[-1], list.kernels.end()[-2]);
  EXPECT_ERROR(verify(list), "writes a variable, though kernel 5 can still fail");
}

TEST_F(Verifier, FindsLiveBuffersThatOverlap) {
  after({kSeparateRoots, kSchedule, kPlaceApart});
  list.buffers[3].arena_offset = list.buffers[2].arena_offset;
  EXPECT_ERROR(verify(list), "buffers 2 and 3 overlap in kernel 1");
  list.buffers[3].arena_offset = list.arena_bytes;
  EXPECT_ERROR(verify(list), "buffer 3 is misaligned, or lies outside the arena");
}

template <class... Values>
concept MakeTraits = requires(Values... values) {
  Traits{values...};
};
using CostFunction = Cost (*)(const Kernel&);
static_assert(MakeTraits<const char*, bool, Effects, Fusing, Timing, CostFunction>);
static_assert(!MakeTraits<const char*, bool, Effects, Fusing, Timing>,
              "a trait may not be omitted");

}  // namespace
}  // namespace weft::detail
