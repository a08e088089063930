#include "onnx/onnx_bytes.h"

namespace weft::onnx_bytes {
namespace {

namespace fs = std::filesystem;

std::string model_of_weight(const std::string& weight) { return model(weight + output("w")); }

std::string model_of_nodes(const std::string& nodes, int64_t opset = 17) {
  return model(input("x", {2}) + nodes + output("y"), opset);
}

TEST(BadOnnx, OneErrorListsAllUnsupportedOpsBeforeAnyWeightIsRead) {
  const std::string nodes = external("w", {2}, "missing") + node("Det", {"x"}, {"a"}) +
                            node("Det", {"a"}, {"b"}) +
                            node("Fused", {"b", "w"}, {"y"}, domain("com.maker"));
  EXPECT_ERROR(load(model_of_nodes(nodes) + field(8, field(1, "com.maker") + field(2, 1))),
               "not supported: Det (opset 17, 2 nodes), com.maker.Fused (opset 1, 1 node)");
}

TEST(BadOnnx, UnknownOpsetsAttributesAndDtypes) {
  const std::string relu = node("Relu", {"x"}, {"y"});
  EXPECT_ERROR(load(model_of_nodes(relu, 6)), "it has opset 6");
  EXPECT_ERROR(load(model_of_nodes(relu, 1000)), "it has opset 1000");
  EXPECT_ERROR(load(model_of_nodes(node("Relu", {"x"}, {"y"}, attribute("leak", 1)))),
               "the attribute 'leak' is not supported");
  EXPECT_ERROR(load(model_of_nodes(node("Cast", {"x"}, {"y"}, attribute("to", 3)))),
               "no dtype for INT8");
}

TEST(BadOnnx, EveryTruncation) {
  const std::string whole = model_of_nodes(scalar("w", 2) + node("Mul", {"x", "w"}, {"y"}));
  EXPECT_EQ(load(whole).outputs.size(), 1);
  EXPECT_ERROR(load(""), "it is empty");
  for (size_t length = 1; length < whole.size(); ++length)
    EXPECT_ERROR(load(whole.substr(0, length)), "truncated");
}

TEST(BadOnnx, OtherKindsOfFiles) {
  EXPECT_ERROR(load("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"),
               "Git LFS");
  EXPECT_ERROR(load("some words that are no model"), "no ONNX file");
  EXPECT_ERROR(load_onnx(TemporaryFolder() / "missing.onnx"), "missing.onnx");
}

TEST(BadOnnx, CyclesAndUndefinedNames) {
  EXPECT_ERROR(load(model_of_nodes(node("Neg", {"z"}, {"y"}) + node("Neg", {"y"}, {"z"}))),
               "a cycle through");
  EXPECT_ERROR(load(model_of_nodes(node("Neg", {"z"}, {"y"}))), "'z' is used, but not defined");
  EXPECT_ERROR(load(model_of_nodes(node("Neg", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"}))),
               "'y' is defined twice");
  const std::string call = node("F", {"x"}, {"y"}, domain("own"));
  EXPECT_ERROR(
      load(model_of_nodes(call) + function("F", node("F", {"a"}, {"b"}, domain("own"), 7))),
      "functions form a cycle");
}

TEST(BadOnnx, SizesThatOverflowOrDisagreeWithTheData) {
  const auto with_dims = [](const Extents& dims) {
    return load(
        model_of_weight(field(5, tensor_header("w", dims) + field(9, std::string(8, '\0')))));
  };
  EXPECT_EQ(with_dims({2}).outputs[0].shape(), Shape({2}));
  EXPECT_ERROR(with_dims({3}), "needs 12 bytes, but its data has 8");
  EXPECT_ERROR(with_dims({int64_t{1} << 40}), "but its data has 8");
  EXPECT_ERROR(with_dims({int64_t{1} << 62, 4, 2}), "tensor 'w'");
  EXPECT_ERROR(with_dims({(int64_t{1} << 62) + 2}), "tensor 'w'");
  EXPECT_ERROR(with_dims({-2, -1}), "a dimension cannot be -2");
}

TEST(BadOnnx, NestingPastTheLimit) {
  std::string graph = output("x");
  for (int depth = 0; depth < 2000; ++depth)
    graph = node("If", {"x"}, {"y"}, graph_attribute("then_branch", graph)) + output("y");
  EXPECT_ERROR(load(model(input("x", {}, DType::boolean) + graph)), "nested more than 30 deep");
}

TEST(BadOnnx, FunctionsThatDoubleAtEachLevel) {
  std::string functions = function("F0", node("Neg", {"a"}, {"b"}, "", 7));
  for (int level = 1; level <= 25; ++level) {
    const std::string inner = "F" + std::to_string(level - 1);
    functions +=
        function("F" + std::to_string(level), node(inner, {"a"}, {"c"}, domain("own"), 7) +
                                                  node(inner, {"c"}, {"b"}, domain("own"), 7));
  }
  EXPECT_ERROR(load(model_of_nodes(node("F25", {"x"}, {"y"}, domain("own"))) + functions),
               "more than 1048576 nodes");
}

class ExternalData : public testing::Test {
 protected:
  ExternalData() {
    fs::create_directories(folder_ / "model/weights");
    for (const char* name : {"model/weights/data", "outside"})
      folder_.write(name, raw(vector_of({1, 2, 3})));
  }

  Node weight_in(const std::string& location, const std::string& offset = "4") const {
    return load_onnx(
               folder_.write("model/m.onnx", model_of_weight(external("w", {2}, location, offset))))
        .outputs[0];
  }

  TemporaryFolder folder_;
};

TEST_F(ExternalData, IsReadFromItsOffset) {
  EXPECT_TRUE(gives(weight_in("weights/data"), {2, 3}));
  EXPECT_ERROR(weight_in("weights/data", "8"), "it is truncated");
  EXPECT_ERROR(weight_in("weights/data", "-4"), "no number of bytes");
  EXPECT_ERROR(weight_in("weights/data", "9223372036854775807"), "it is truncated");
  EXPECT_ERROR(weight_in("lost"), "external data 'lost'");
}

TEST_F(ExternalData, OutsideTheModelsFolderIsRefused) {
  fs::create_symlink("../outside", folder_ / "model/link");
  for (const std::string& location :
       Names{"../outside", "weights/../../outside", folder_ / "outside", "link"})
    EXPECT_ERROR(weight_in(location), "outside the model's folder");
}

TEST_F(ExternalData, LoadsThroughTheLinksOfAHubsCache) {
  fs::create_directories(folder_ / "blobs");
  folder_.write("blobs/1", model_of_weight(external("w", {2}, "m.data")));
  folder_.write("blobs/2", raw(vector_of({5, 6})));
  fs::create_symlink("../blobs/1", folder_ / "model/m.onnx");
  fs::create_symlink("../blobs/2", folder_ / "model/m.data");
  EXPECT_TRUE(gives(load_onnx(folder_ / "model/m.onnx").outputs[0], {5, 6}));
}

}  // namespace
}  // namespace weft::onnx_bytes
