#include <fmt/format.h>

#include <set>
#include <unordered_set>

#include "support/helpers.h"

namespace weft {
namespace {

std::string at_line(int line) { return fmt::format(", at node_test.cpp:{}", line); }

TEST(Node, ErrorsNameTheOpTheShapesAndTheLine) {
  const Node x = placeholder("x", {32, 784});
  const Node w = placeholder("w", {256, 10});
  const std::string line = at_line(__LINE__ + 1);
  const std::string message = error_of([&] { matmul(x, w); });
  EXPECT_EQ(message, "matmul: inner dimensions differ: (32, 784) x (256, 10)" + line);
  EXPECT_ERROR(x + w, "add: shapes do not broadcast: (32, 784) and (256, 10)" + at_line(__LINE__));
  EXPECT_ERROR(0.5 * cast(x, DType::i32), at_line(__LINE__));
}

TEST(Node, PartsOfComposedOpsAndGradientsPointAtTheUsersLine) {
  const Node x = placeholder("x", {3});
  const int line = __LINE__ + 1;
  const Node norm = reduce_norm(x, {.ord = 1});
  EXPECT_EQ(norm.inputs()[0].origin().location.line, line);
  EXPECT_STREQ(norm.inputs()[0].origin().function, "reduce_norm");
  const Origin backward = gradients(norm, {x})[0].origin();
  EXPECT_EQ(backward.location.line, line);
  EXPECT_TRUE(backward.backward);
  EXPECT_ERROR(nn::Linear("fc", 4, 2)(x), "Linear: inner dimensions differ: (3) x (4, 2)");
}

TEST(Node, MistakesFoundAtPlanTimeKeepTheirLine) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const std::string line = at_line(__LINE__ + 1);
  const Node y = reshape(x, {-1, 2});
  EXPECT_ERROR(evaluate(y, {{x, counting({3})}}), "do not divide the number of elements" + line);
}

TEST(Node, MixedDtypesAreAnErrorAndNumbersAdapt) {
  const Node single = placeholder("single", {2});
  const Node integer = placeholder("integer", {2}, DType::i32);
  EXPECT_ERROR(single + cast(single, DType::f64), "dtypes differ: f32 and f64; use cast");
  EXPECT_ERROR(integer * 0.5, "0.5 does not fit i32");
  EXPECT_ERROR(exp(integer), "needs a float dtype, not i32; use cast");
  EXPECT_ERROR(where(single, 1, 0), "needs booleans");
  EXPECT_ERROR((single > 0) + (single > 1), "needs numbers");
  EXPECT_EQ((integer * 2.0).dtype(), DType::i32);
  EXPECT_EQ((1 - cast(single, DType::bf16)).dtype(), DType::bf16);
  EXPECT_EQ(where(single > 0, 1, 0.5).dtype(), DType::f32);
}

TEST(Node, ContainersGoByIdentity) {
  const Node a = placeholder("a", {});
  const Node b = placeholder("a", {});
  EXPECT_EQ((std::unordered_set<Node>{a, b, a}.size()), 2);
  EXPECT_EQ((std::set<Node>{a, b, a}.size()), 2);
  EXPECT_TRUE((a + b).inputs()[1].is(b));
  EXPECT_ERROR(a + Node(), "add: the Node is empty");
}

TEST(Node, VariablesComeOnceEachInTheOrderOfTheGraph) {
  const Node b = variable("b", Tensor::zeros({}));
  const Node a = variable("a", Tensor::zeros({}), {.trainable = false});
  const Nodes all = variables(a * b + a);
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(name_of(all[0]), "a");
  EXPECT_EQ(name_of(all[1]), "b");
  EXPECT_EQ(trainable_variables(a * b).size(), 1);
}

TEST(Node, LeavesAreSnapshots) {
  Tensor value = vector_of({1, 2});
  const Node sum = constant(value) + variable("v", value);
  value.data<float>()[0] = 9;
  EXPECT_TRUE(gives(sum, {2, 4}));
}

TEST(Node, PrintsControlCharactersInItsNameEscaped) {
  EXPECT_THAT(to_string(placeholder("a\n\x1b[2J", {})), testing::HasSubstr(R"('a\x0a\x1b[2J')"));
}

TEST(SlowNode, AChainOfAMillionBuildsDifferentiatesRunsAndIsDestroyed) {
  constexpr int kLength = 1'000'000;
  const Node x = placeholder("x", {2}, DType::f64);
  Node y = x;
  for (int link = 0; link < kLength; ++link) y = link % 2 == 0 ? y + x : -y;
  const Tensors results =
      Executor().compile({x}, {y, derivative(y * y, x)})({vector_of({3, 5}, DType::f64)});
  // Every four links return to the start.
  EXPECT_TRUE(is_near(results[0], {{2}, {3, 5}}));
  EXPECT_TRUE(is_near(results[1], {{2}, {6, 10}}));
}

}  // namespace
}  // namespace weft
