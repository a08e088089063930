#include "support/helpers.h"

namespace weft {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(DescribePlan, ShowsFusedCodeViewsAndTheArena) {
  const Node x = placeholder("x", {Dim::dynamic(), 3});
  const Node w = variable("w", counting({5, 3}));
  const Node hidden = exp(matmul(x, transpose(w)));
  const Node y = matmul(slice(hidden, 1, 2, 5), variable("v", counting({3, 2})));
  const Function f = Executor().compile({x}, {y});
  const std::string text = f.describe_plan({counting({4, 3})});
  EXPECT_THAT(text,
              HasSubstr("  t0 = product('x'[4, 3], 'w'[3, 5; strides 1, 3])\n  t1 = exp(t0)\n"));
  EXPECT_THAT(text, ContainsRegex("product\\(b[0-9]+\\[4, 3; strides 5, 1; offset 2\\], 'v'"));
  EXPECT_THAT(text, HasSubstr("output0[4, 2] = t0"));
  EXPECT_THAT(text, HasSubstr("20 f32 at bytes 0 to 80, in kernels 0 to 1"));
  EXPECT_THAT(text, HasSubstr("from matmul at plan_text_test.cpp:"));
  f({counting({4, 3})});
  EXPECT_THAT(text, HasSubstr("kernels: 2; arena with workspace: " +
                              std::to_string(f.stats().arena_bytes)));
  EXPECT_ERROR(f.describe_plan(), "takes 1 feeds");
}

TEST(DescribePlan, EscapesControlCharactersInNames) {
  const Node w = variable("w\n\x1b[2J", vector_of({1, 2}));
  EXPECT_THAT(Executor().compile({}, {-w}).describe_plan(), HasSubstr(R"('w\x0a\x1b[2J'[2])"));
}

TEST(DescribePlan, RunsNoStep) {
  const Node w = variable("w", vector_of({1, 2}));
  Executor executor;
  const std::string text = executor.compile({}, {reduce_max(w)}, {{w, w * 2}}).describe_plan();
  EXPECT_THAT(text, HasSubstr("max('w'[2])"));
  EXPECT_THAT(text, HasSubstr("multiply('w'[2], 2.0)"));
  EXPECT_TRUE(is_near(executor.get(w), vector_of({1, 2})));
}

}  // namespace
}  // namespace weft
