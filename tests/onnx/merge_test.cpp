// Ops that an exporter took apart give the kernels of the whole op, and look-alikes do not.
#include "onnx/onnx_bytes.h"

namespace weft::onnx_bytes {
namespace {

using Whole = std::function<Node(const Node&)>;

bool is_merged_into(const std::string& nodes, const Whole& whole) {
  const std::string file = model(input("x", {-1, 4, 4}) + nodes + output("y"));
  const OnnxModel merged = load(file);
  const Tensors feeds{random_tensor({2, 4, 4}, 1)};
  const Tensor result = run(merged, feeds)[0];
  EXPECT_TRUE(is_near(result, run(load(file, {.merge_ops = false}), feeds)[0], 1e-6));
  const Node by_hand = whole(merged.inputs[0]);
  return merged.outputs[0].op().name() == by_hand.op().name() &&
         has_same_bits(result, Executor().compile(merged.inputs, {by_hand})(feeds)[0]);
}

std::string gelu_nodes(double root) {
  return scalar("root", root) + scalar("one", 1) + scalar("half", 0.5) +
         node("Div", {"x", "root"}, {"a"}) + node("Erf", {"a"}, {"b"}) +
         node("Add", {"one", "b"}, {"c"}) + node("Mul", {"half", "c"}, {"d"}) +
         node("Mul", {"d", "x"}, {"y"});
}

std::string norm_nodes(int64_t axis) {
  const std::string axes = list_attribute("axes", {axis});
  return scalar("two", 2) + scalar("eps", 0.25) + node("ReduceMean", {"x"}, {"mean"}, axes) +
         node("Sub", {"x", "mean"}, {"centred"}) + node("Pow", {"centred", "two"}, {"squares"}) +
         node("ReduceMean", {"squares"}, {"variance"}, axes) +
         node("Add", {"variance", "eps"}, {"sum"}) + node("Sqrt", {"sum"}, {"spread"}) +
         node("Div", {"centred", "spread"}, {"y"});
}

std::string attention_nodes(int64_t axis) {
  return scalar("root", 4) + node("Transpose", {"x"}, {"keys"}, list_attribute("perm", {0, 2, 1})) +
         node("MatMul", {"x", "keys"}, {"products"}) +
         node("Div", {"products", "root"}, {"scores"}) +
         node("Softmax", {"scores"}, {"weights"}, attribute("axis", axis)) +
         node("MatMul", {"weights", "x"}, {"y"});
}

TEST(MergedOps, Gelu) {
  const Whole whole = [](const Node& x) { return gelu(x); };
  EXPECT_TRUE(is_merged_into(gelu_nodes(std::sqrt(2)), whole));
  EXPECT_FALSE(is_merged_into(gelu_nodes(1.4143), whole));
}

TEST(MergedOps, LayerNorm) {
  const Whole whole = [](const Node& x) { return layer_norm(x, {}, {}, {.eps = 0.25}); };
  EXPECT_TRUE(is_merged_into(norm_nodes(-1), whole));
  EXPECT_FALSE(is_merged_into(norm_nodes(1), whole));
}

TEST(MergedOps, Attention) {
  const Whole whole = [](const Node& x) { return attention(x, x, x, {.scale = 0.25}); };
  EXPECT_TRUE(is_merged_into(attention_nodes(-1), whole));
  EXPECT_FALSE(is_merged_into(attention_nodes(1), whole));
}

TEST(MergedOps, AnInnerValueCanBeReadButHasNoGradient) {
  const OnnxModel loaded = load(model(input("x", {1, 2, 2}) + attention_nodes(-1) + output("y")));
  const Node weights = loaded.value("weights");
  EXPECT_TRUE(
      gives(weights, {0.5, 0.5, 0.5, 0.5}, 0, {{loaded.inputs[0], Tensor::full({1, 2, 2}, 1)}}));
  EXPECT_ERROR(derivative(loaded.outputs[0], weights), "merge_ops off");
}

}  // namespace
}  // namespace weft::onnx_bytes
