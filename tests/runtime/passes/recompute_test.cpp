#include <weft/runtime/ir/lifetimes.h>

#include "support/small_list.h"

namespace weft::detail {
namespace {

class Recompute : public SmallList {
 protected:
  /// Makes a peak that `value` has to wait through, and returns a result that reads it afterwards.
  View read_after_peak(const View& value) {
    const View large = ops.map({4, 16}, tanh(Expr(feed("large", {4, 16}))));
    const View sums = ops.reduce(Reducer::sum, {4, 16}, large, {true, false});
    return ops.map({16}, Expr(value) * Expr(sums.reshape({16}).value()));
  }

  /// The text after one round, which has to save one buffer of 16 floats.
  std::string after_saving_one(std::initializer_list<Pass> first = {kSeparateRoots, kSchedule}) {
    after(first);
    recompute(list, {.live_bytes = peak_live_bytes(list) - 64, .rounds = 1});
    return after({});
  }

  /// A chain of maps, whose values are then read from the last to the first.
  void record_chain(int layers) {
    std::vector<View> values{feed("x", {16})};
    for (int layer = 0; layer < layers; ++layer) {
      values.push_back(ops.map({16}, tanh(Expr(values.back()))));
    }
    View slope = values.back();
    for (int layer = layers - 1; layer > 0; --layer) {
      slope = ops.map({16}, Expr(slope) * Expr(values[layer]));
    }
    list.results = {slope};
    kSeparateRoots.run(list);
    // The recorded order is a schedule already, and one in which no value is read early.
    list.facts = {Fact::scheduled};
  }
};

TEST_F(Recompute, RunsAChainAgainFromTheValuesThatItHolds) {
  record_chain(5);
  recompute(list, {.live_bytes = 4 * 64, .rounds = 1});
  EXPECT_EQ(after({}), R"(
kernel 0: map (16), 1 op
  t0 = tanh('x'[16])
  b1[16] = t0
kernel 1: map (16), 1 op
  t0 = tanh(b1[16])
  b2[16] = t0
kernel 2: map (16), 1 op
  t0 = tanh(b2[16])
  b3[16] = t0
kernel 3: map (16), 1 op
  t0 = tanh(b3[16])
  b4[16] = t0
kernel 4: map (16), 1 op
  t0 = tanh(b4[16])
  b5[16] = t0
kernel 5: map (16), 1 op
  t0 = multiply(b5[16], b4[16])
  b6[16] = t0
kernel 6: map (16), 1 op
  t0 = tanh(b2[16])
  b11[16] = t0
kernel 7: map (16), 1 op
  t0 = multiply(b6[16], b11[16])
  b7[16] = t0
kernel 8: map (16), 1 op
  t0 = multiply(b7[16], b2[16])
  b8[16] = t0
kernel 9: map (16), 1 op
  t0 = tanh('x'[16])
  b10[16] = t0
kernel 10: map (16), 1 op
  t0 = multiply(b8[16], b10[16])
  output0[16] = t0
)");
}

TEST_F(Recompute, LeavesAListThatIsWithinTheTarget) {
  record_chain(5);
  const std::string before = after({});
  recompute(list, {.live_bytes = peak_live_bytes(list), .rounds = 9});
  EXPECT_EQ(after({}), before);
}

TEST_F(Recompute, TakesAChainToAboutTheRootOfItsLengthInOneRound) {
  record_chain(400);
  const size_t kernels = list.kernels.size();
  recompute(list, {.live_bytes = 32 * 64, .rounds = 1});
  verify(list);
  EXPECT_LE(peak_live_bytes(list), 32 * 64);
  EXPECT_LE(list.kernels.size(), kernels + 400);
}

TEST_F(Recompute, GoesLowerInMoreRoundsWithBoundedWork) {
  record_chain(400);
  const size_t kernels = list.kernels.size();
  recompute(list, {.live_bytes = 14 * 64, .rounds = 9});
  verify(list);
  EXPECT_LE(peak_live_bytes(list), 14 * 64);
  EXPECT_LE(list.kernels.size(), 3 * kernels);
}

TEST_F(Recompute, MovesAKernelWhoseValueNobodyReadsEarlier) {
  list.results = {read_after_peak(ops.map({16}, exp(Expr(feed("x", {16})))))};
  EXPECT_EQ(after_saving_one(), R"(
kernel 0: map (4, 16), 1 op
  t0 = tanh('large'[4, 16])
  b3[4, 16] = t0
kernel 1: reduce (1, 16) over 4
  t0 = sum(b3[4, 16])
  b4[1, 16] = t0
kernel 2: map (16), 1 op
  t0 = exp('x'[16])
  b6[16] = t0
kernel 3: map (16), 1 op
  t0 = multiply(b6[16], b4[16])
  output0[16] = t0
)");
}

TEST_F(Recompute, RunsEveryWriterOfAnAssembledBufferAgain) {
  const View joined = ops.allocate({16}, DType::f32);
  ops.store(joined, feed("x", {16}), Write::replace);
  ops.store(joined.slice(0, 4, 2), feed("piece", {2}), Write::add);
  list.results = {ops.map({16}, exp(Expr(joined)))};
  list.results.push_back(read_after_peak(joined));
  EXPECT_EQ(after_saving_one(), R"(
kernel 0: map (16)
  b0[16] = 'x'[16]
kernel 1: map (2)
  b0[2; offset 4] += 'piece'[2]
kernel 2: map (16), 1 op
  t0 = exp(b0[16])
  output0[16] = t0
kernel 3: map (4, 16), 1 op
  t0 = tanh('large'[4, 16])
  b5[4, 16] = t0
kernel 4: reduce (1, 16) over 4
  t0 = sum(b5[4, 16])
  b6[1, 16] = t0
kernel 5: map (16)
  b8[16] = 'x'[16]
kernel 6: map (2)
  b8[2; offset 4] += 'piece'[2]
kernel 7: map (16), 1 op
  t0 = multiply(b8[16], b6[16])
  output1[16] = t0
)");
}

TEST_F(Recompute, SendsTheOtherStoresOfAProductToScratch) {
  const View product = ops.matmul(feed("a", {4, 2}), feed("b", {2, 4}));
  list.results = {ops.map({4, 4}, tanh(Expr(product)))};
  const View peak = ops.scan(feed("scale", {64}), feed("shift", {64}), 0);
  const View total = ops.reduce(Reducer::sum, {64}, peak, {true});
  list.results.push_back(ops.map({4, 4}, Expr(product) * Expr(total.broadcast_to({4, 4}))));
  EXPECT_EQ(after_saving_one({kSeparateRoots, kFuse, kSchedule}), R"(
kernel 0: product (4, 4) over 2, 1 op
  t0 = product('a'[4, 2], 'b'[2, 4])
  t1 = tanh(t0)
  output0[4, 4] = t1
  b2[4, 4] = t0
kernel 1: scan (64)
  b6[64] = scan('scale'[64], 'shift'[64])
kernel 2: reduce (1) over 64
  t0 = sum(b6[64])
  b7[1] = t0
kernel 3: product (4, 4) over 2, 1 op
  t0 = product('a'[4, 2], 'b'[2, 4])
  t1 = tanh(t0)
  b10[4, 4] = t1
  b9[4, 4] = t0
kernel 4: map (4, 4), 1 op
  t0 = multiply(b9[4, 4], b7[4, 4; strides 0, 0])
  output1[4, 4] = t0
)");
}

TEST_F(Recompute, TakesOnlyTheMapOutOfAReductionThatStoredItsTerms) {
  const View terms = ops.map({16}, exp(Expr(feed("x", {16}))));
  list.results = {ops.reduce(Reducer::sum, {16}, terms, {true})};
  const View peak = ops.scan(feed("scale", {64}), feed("shift", {64}), 0);
  const View total = ops.reduce(Reducer::sum, {64}, peak, {true});
  list.results.push_back(ops.map({16}, Expr(terms) * Expr(total.broadcast_to({16}))));
  EXPECT_THAT(after_saving_one({kSeparateRoots, kFuse, kSchedule}), testing::EndsWith(R"(
kernel 3: map (16), 1 op
  t0 = exp('x'[16])
  b8[16] = t0
kernel 4: map (16), 1 op
  t0 = multiply(b8[16], b6[16; strides 0])
  output1[16] = t0
)"));
}

TEST_F(Recompute, CopiesAVariableThatARerunReadsAfterItsUpdate) {
  const View w = stored("w", {});
  const View value = ops.map({16}, Expr(feed("x", {16})) * Expr(w));
  const View twice = ops.map({16}, exp(Expr(value)));
  list.assignments = {{w.buffer, ops.map({}, -Expr(w))}};
  list.results = {read_after_peak(twice)};
  EXPECT_EQ(after_saving_one(), R"(
kernel 0: map (1)
  b11[1] = 'w'[1]
kernel 1: map (), 1 op
  t0 = negate('w'[])
  'w'[] = t0
kernel 2: map (4, 16), 1 op
  t0 = tanh('large'[4, 16])
  b6[4, 16] = t0
kernel 3: reduce (1, 16) over 4
  t0 = sum(b6[4, 16])
  b7[1, 16] = t0
kernel 4: map (16), 1 op
  t0 = multiply('x'[16], b11[16; strides 0])
  b9[16] = t0
kernel 5: map (16), 1 op
  t0 = exp(b9[16])
  b10[16] = t0
kernel 6: map (16), 1 op
  t0 = multiply(b10[16], b7[16])
  output0[16] = t0
)");
}

TEST_F(Recompute, KeepsWhatACallbackGave) {
  const auto callback = [](std::span<const Tensor> /*inputs*/, Tensor& /*output*/) {};
  list.results = {read_after_peak(ops.host({feed("x", {16})}, {16}, DType::f32, callback))};
  const std::string before = after({kSeparateRoots, kSchedule});
  EXPECT_EQ(after_saving_one({}), before);
}

TEST_F(Recompute, KeepsWhatOtherRanksGave) {
  const View sum = ops.collective({feed("x", {16})}, std::nullopt);
  const View large =
      ops.map({64, 16}, tanh(Expr(sum.broadcast_to({64, 16}))) + Expr(feed("y", {64, 16})));
  const View sums = ops.reduce(Reducer::sum, {64, 16}, large, {true, false});
  list.results = {ops.map({16}, Expr(sum) * Expr(sums.reshape({16}).value()))};
  const std::string before = after({kSeparateRoots, kSchedule});
  EXPECT_EQ(after_saving_one({}), before);
}

TEST_F(Recompute, RunsACheckAgainOnlyBeforeTheFirstUpdate) {
  const View w = stored("w", {});
  const View labels = feed("labels", {16}, DType::i64);
  const View checked = ops.checked(labels, feed("is_valid", {16}, DType::boolean), "bad");
  const View next = ops.map({}, -Expr(w));
  const View large = ops.map({64}, tanh(Expr(feed("large", {64}))));
  const View total = ops.reduce(Reducer::sum, {64}, large, {true});
  list.results = {ops.map({16}, Expr(checked).cast(DType::f32) * Expr(total.broadcast_to({16})))};
  const KernelList without_update = list;

  list.assignments = {{w.buffer, next}};
  const std::string before = after({kSeparateRoots, kSchedule});
  EXPECT_EQ(after_saving_one({}), before);

  list = without_update;
  EXPECT_EQ(after_saving_one({kPrune, kSeparateRoots, kSchedule}), R"(
kernel 0: check (16)
  b3[16] = check('labels'[16], 'is_valid'[16])
kernel 1: map (64), 1 op
  t0 = tanh('large'[64])
  b6[64] = t0
kernel 2: reduce (1) over 64
  t0 = sum(b6[64])
  b7[1] = t0
kernel 3: check (16)
  b9[16] = check('labels'[16], 'is_valid'[16])
kernel 4: map (16), 1 op
  t0 = f32(b9[16])
  t1 = multiply(t0, b7[16; strides 0])
  output0[16] = t1
)");
}

TEST_F(Recompute, NeedsAScheduledList) {
  EXPECT_ERROR(recompute(list, {.rounds = 1}), "the pass recompute is out of order");
}

}  // namespace
}  // namespace weft::detail
