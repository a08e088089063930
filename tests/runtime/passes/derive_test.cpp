#include <weft/runtime/passes/derive.h>

#include "support/small_list.h"

namespace weft::detail {
namespace {

class Derive : public SmallList {
 protected:
  // The text of each derivation, which are all taken.
  std::string derivations() {
    after({kSeparateRoots, kFuse});
    std::string text = "\n";
    derive(list, [&](const Derivation& derivation) {
      verify(derivation.list);
      InputNames own;
      for (const int64_t source : derivation.sources)
        own.variables.push_back(names.variables[source]);
      own.variables.emplace_back("kept");
      names.variables.emplace_back("kept");
      text += list_text(derivation.list, own);
      return std::ssize(names.variables) - 1;
    });
    return text;
  }

  View times_feed(const View& row) { return ops.map({2, 300}, Expr(feed("x", {2, 300})) * row); }
};

TEST_F(Derive, TakesOutWhatFollowsFromAWeightAlone) {
  const View w = stored("w", {300});
  const View total = ops.reduce(Reducer::sum, {300}, w, {true});
  list.results = {times_feed(ops.map({300}, Expr(w) / total))};
  EXPECT_EQ(derivations(), R"(
kernel 0: reduce (1) over 300
  t0 = sum('w'[300])
  b1[1] = t0
kernel 1: map (300), 1 op
  t0 = divide('w'[300], b1[300; strides 0])
  'kept'[300] = t0
)");
  EXPECT_EQ(after({}), R"(
kernel 0: map (2, 300), 1 op
  t0 = multiply('x'[2, 300], 'kept'[2, 300; strides 0, 1])
  output0[2, 300] = t0
)");
}

TEST_F(Derive, LeavesWhatFollowsFromAVariableThatTheStepUpdates) {
  const View w = stored("w", {300});
  list.results = {times_feed(ops.map({300}, exp(Expr(w))))};
  list.assignments = {{w.buffer, ops.map({300}, -Expr(w))}};
  EXPECT_EQ(derivations(), "\n");
}

TEST_F(Derive, LeavesABufferThatIsPartlyFed) {
  const View joined = ops.allocate({300}, DType::f32);
  ops.store(joined.slice(0, 0, 299), exp(Expr(stored("w", {299}))), Write::replace);
  ops.store(joined.slice(0, 299, 1), feed("last", {1}), Write::replace);
  list.results = {times_feed(joined)};
  EXPECT_EQ(derivations(), "\n");
}

TEST_F(Derive, LeavesAStepInWhichNothingVaries) {
  const View row = ops.map({300}, exp(Expr(stored("w", {300}))));
  list.results = {ops.map({2, 300}, Expr(stored("v", {2, 300})) * row)};
  EXPECT_EQ(derivations(), "\n");
}

}  // namespace
}  // namespace weft::detail
