#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/lower/step.h>
#include <weft/runtime/passes/optimize.h>

#include <fmt/format.h>

#include "support/lambda_op.h"
#include "support/small_list.h"

namespace weft::detail {
namespace {

using Optimize = SmallList;

TEST_F(Optimize, NamesThePassAfterWhichTheListIsWrong) {
  list.results = {ops.map({4}, -Expr(feed("x", {4})))};
  const auto sabotage = [&](const Pass& pass, const KernelList& /*list*/) {
    if (pass.rewrite == kFuse.rewrite) list.kernels[0].after.loads[0].offset = 1;
  };
  EXPECT_ERROR(optimize(list, {.verify = true, .after_each = sabotage}),
               "wrong after assemble_in_place: kernel 0 views elements 1 to 4");
}

TEST(Verifying, IsOnInEveryTest) {
  const Node outside = custom({given({1, 2})}, [](ComputeContext& context) {
    View view = context.input(0);
    view.offset = 1;
    return context.map(-Expr(view));
  });
  EXPECT_ERROR(Executor().compile({}, {outside}).describe_plan(), "wrong after recording");
}

// The graph that docs/architecture.md follows.
KernelList walkthrough(InputNames& names) {
  const Node x = placeholder("x", {4, 3});
  const Node w = variable("w", {3, 2}, init::normal());
  const Node y = tanh(matmul(x, w));
  const Node loss = reduce_sum(square(y)) + reduce_sum(slice(y, 0, 0, 1));
  const Signature signature({x}, {loss}, {{w, w - 0.1 * gradients(loss, {w})[0]}});
  names = signature.names();
  const Tensor fed = Tensor::zeros({4, 3});
  KernelList recorded = lower_step(signature, {&fed, 1}, {.fold = cpu::fold_constant}, {});
  for (Kernel& kernel : recorded.kernels) kernel.source = {};
  return recorded;
}

TEST(TheArchitecturePage, NamesEveryPassAndShowsWhatTheyReallyDo) {
  const std::string page = read_file(WEFT_TESTS_FOLDER "/../docs/architecture.md");
  InputNames names;
  KernelList list = walkthrough(names);
  std::map<std::string, std::string> texts{{"recording", list_text(list, names)}};
  const auto note = [&](const Pass& pass, const KernelList& now) {
    EXPECT_NE(page.find(fmt::format("`{}`", pass.name)), std::string::npos) << pass.name;
    texts[pass.name] = list_text(now, names);
  };
  KernelList apart = list;
  optimize(apart, {.reuse_buffers = false, .after_each = note});
  optimize(list, {.after_each = note});

  // Each block that is marked "after-NAME" is a part of the text after that pass.
  const std::string mark = "```after-";
  int blocks = 0;
  for (size_t at = page.find(mark); at != std::string::npos;
       at = page.find(mark, at + 1), ++blocks) {
    const size_t name = at + mark.size();
    const size_t begin = page.find('\n', name) + 1;
    const std::string block = page.substr(begin, page.find("```", begin) - begin);
    EXPECT_THAT(texts.at(page.substr(name, begin - 1 - name)), testing::HasSubstr(block));
  }
  EXPECT_GE(blocks, 5);
}

}  // namespace
}  // namespace weft::detail
