#include <weft/onnx.h>
#include <weft/weft.h>

#include <gtest/gtest.h>

using namespace weft;

TEST(Onnx, ASavedModelLoadsBack) {
  const Node x = placeholder("x", {Dim::dynamic(), 2});
  const std::string path = testing::TempDir() + "weft_consumer_" + std::to_string(getpid());
  save_onnx(path, {x}, {reduce_sum(x * variable("w", Tensor::full({2}, 3)))}, Executor());
  const OnnxModel model = load_onnx(path);
  std::filesystem::remove(path);
  const Function sum = Executor().compile(model.inputs, model.outputs);
  EXPECT_EQ(sum({Tensor::full({4, 2}, 1)})[0].item<float>(), 24);
}
