#include "onnx/onnx_bytes.h"

namespace weft::onnx_bytes {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::string linear_graph() {
  return input("x", {-1, 2}) + initializer("w", tensor({2, 2}, {1, 2, 3, 4})) +
         node("MatMul", {"x", "w"}, {"product"}) + node("Relu", {"product"}, {"y"}) + output("y");
}

Names trainable_names(const OnnxModel& loaded) {
  Names names;
  for (const Node& leaf : trainable_variables(loaded.outputs[0])) names.push_back(name_of(leaf));
  return names;
}

TEST(LoadOnnx, GivesNodesThatRunAndHaveGradients) {
  const OnnxModel loaded = load(model(linear_graph()));
  EXPECT_EQ(loaded.inputs[0].shape(), Shape({Dim::dynamic(), 2}));
  EXPECT_THAT(loaded.value_names(), ElementsAre("x", "w", "product", "y"));
  const Feeds feeds{{loaded.inputs[0], tensor({2, 2}, {1, 1, -1, 0})}};
  EXPECT_TRUE(gives(loaded.outputs[0], {4, 6, 0, 0}, 0, feeds));
  EXPECT_TRUE(gives(loaded.value("product"), {4, 6, -1, -2}, 0, feeds));
  EXPECT_TRUE(gives(derivative(loaded.outputs[0], loaded.value("w")), {1, 1, 1, 1}, 0, feeds));
  EXPECT_ERROR(loaded.value("z"), "the model has no value 'z'");
}

TEST(LoadOnnx, AppliesTheSameVariablesToOtherInputs) {
  const OnnxModel loaded = load(model(linear_graph()), {.prefix = "net."});
  const Node twice = loaded(loaded({given(tensor({1, 2}, {1, 0}))}))[0];
  EXPECT_TRUE(gives(twice, {7, 10}));
  EXPECT_THAT(trainable_names(loaded), ElementsAre("net.w"));
  EXPECT_ERROR(loaded({given(counting({1, 3}))}), "the input 'x' has the shape");
  EXPECT_ERROR(loaded({given(counting({1, 2}, DType::f64))}), "the input 'x' is f32");
  EXPECT_ERROR(loaded({}), "takes 1 inputs");
}

TEST(LoadOnnx, TrainingInOneExecutorLeavesTheFilesValuesToAnother) {
  const OnnxModel loaded = load(model(linear_graph()));
  Executor executor;
  const Updates step = Sgd({.learning_rate = 1}).minimize(reduce_sum(loaded.outputs[0]));
  executor.compile(loaded.inputs, {}, step)({tensor({1, 2}, {1, 0})});
  EXPECT_TRUE(is_near(executor.get(loaded.value("w")), tensor({2, 2}, {0, 1, 3, 4})));
  EXPECT_TRUE(gives(loaded.value("w"), {1, 2, 3, 4}));
}

TEST(LoadOnnx, StatisticsAndLiteralsDoNotTrain) {
  std::string graph = input("x", {-1, 2}) + scalar("half", 0.5) + output("y") +
                      node("BatchNormalization", {"x", "gain", "bias", "mean", "var"}, {"normed"}) +
                      node("Mul", {"normed", "half"}, {"y"});
  for (const char* name : {"gain", "bias", "mean", "var"})
    graph += initializer(name, vector_of({1, 2}));
  EXPECT_THAT(trainable_names(load(model(graph))), UnorderedElementsAre("gain", "bias"));
  EXPECT_THAT(trainable_names(load(model(graph), {.trainable = {"half"}})),
              UnorderedElementsAre("gain", "bias", "half"));
  EXPECT_ERROR(load(model(graph), {.trainable = {"halve"}}),
               "'halve', which is no float initializer");
}

TEST(LoadOnnx, FreshGainsThatPyTorchStoredOnceTrainApart) {
  const std::string graph = input("x", {2}) + initializer("first", vector_of({1, 1})) +
                            node("Identity", {"first"}, {"second"}) +
                            node("Mul", {"x", "first"}, {"z"}) +
                            node("Mul", {"z", "second"}, {"y"}) + output("y");
  EXPECT_THAT(trainable_names(load(model(graph))), ElementsAre("first"));
  EXPECT_THAT(trainable_names(load(model(graph) + field(2, "pytorch"))),
              UnorderedElementsAre("first", "second"));
}

TEST(LoadOnnx, FollowsTheFilesOpset) {
  const std::string graph = input("x", {1, 2, 2}) + node("Softmax", {"x"}, {"y"}) + output("y");
  const Tensors feeds{Tensor::full({1, 2, 2}, 0)};
  EXPECT_TRUE(is_near(run(load(model(graph, 11)), feeds)[0], Tensor::full({1, 2, 2}, 0.25)));
  EXPECT_TRUE(is_near(run(load(model(graph, 13)), feeds)[0], Tensor::full({1, 2, 2}, 0.5)));
}

TEST(LoadOnnx, ShapeArithmeticLeavesNoKernels) {
  const OnnxModel loaded = load(model(
      input("x", {-1, -1, 6}) + integers("zero", {0}) + integers("two", {2}) +
      integers("end", {3}) + node("Shape", {"x"}, {"shape"}) +
      node("Slice", {"shape", "zero", "two"}, {"front"}) +
      node("Slice", {"shape", "two", "end"}, {"width"}) + node("Div", {"width", "two"}, {"half"}) +
      node("Concat", {"front", "two", "half"}, {"sizes"}, attribute("axis", 0)) +
      node("Reshape", {"x", "sizes"}, {"heads"}) + node("Exp", {"heads"}, {"y"}) + output("y")));
  EXPECT_EQ(loaded.outputs[0].shape(), Shape({Dim::dynamic(), Dim::dynamic(), 2, 3}));
  const Function function = Executor().compile(loaded.inputs, loaded.outputs);
  EXPECT_EQ(function({counting({4, 5, 6})})[0].shape(), Shape({4, 5, 2, 3}));
  EXPECT_EQ(function.stats().kernels, 1);
}

TEST(LoadOnnx, CallsTheModelsOwnFunctionsAndSortsItsNodes) {
  const std::string graph = input("x", {2}) + node("Square", {"z"}, {"y"}, domain("own")) +
                            node("Square", {"x"}, {"z"}, domain("own")) + output("y");
  const OnnxModel loaded =
      load(model(graph) + function("Square", node("Mul", {"a", "a"}, {"b"}, "", 7)));
  EXPECT_TRUE(is_near(run(loaded, {vector_of({2, 3})})[0], vector_of({16, 81})));
}

TEST(LoadOnnx, ALoopThatEndsEarlyHasGradients) {
  const std::string body = input("step", {}, DType::i64) + input("went", {}, DType::boolean) +
                           input("value", {}) + node("Mul", {"value", "x"}, {"next"}) +
                           node("Less", {"next", "limit"}, {"goes"}) + output("goes") +
                           output("next");
  const std::string graph = input("x", {}) + scalar("limit", 20) +
                            initializer("yes", Tensor::full({}, true, DType::boolean)) +
                            node("Loop", {"", "yes", "x"}, {"y"}, graph_attribute("body", body)) +
                            output("y");
  const OnnxModel loaded = load(model(graph), {.max_steps = 10});
  const Feeds feeds{{loaded.inputs[0], Tensor::full({}, 3)}};
  EXPECT_TRUE(gives(loaded.outputs[0], {27}, 0, feeds));
  EXPECT_TRUE(gives(derivative(loaded.outputs[0], loaded.inputs[0]), {27}, 0, feeds));
}

TEST(LoadOnnx, ALogProbabilityNearZeroKeepsItsPrecision) {
  const OnnxModel loaded =
      load(model(input("x", {2}) + node("LogSoftmax", {"x"}, {"y"}) + output("y")));
  const Feeds feeds{{loaded.inputs[0], vector_of({0, -20})}};
  EXPECT_TRUE(
      gives(loaded.outputs[0] / constant(vector_of({-std::exp(-20), -20})), {1, 1}, 1e-6, feeds));
  EXPECT_TRUE(gives(derivative(loaded.outputs[0], loaded.inputs[0]), {-1, 1}, 1e-6, feeds));
}

TEST(LoadOnnx, APadMayCropBeyondTheFarEnd) {
  const std::string graph =
      input("x", {3}) + integers("pads", {-4, 2}) + node("Pad", {"x", "pads"}, {"y"}) + output("y");
  EXPECT_TRUE(is_near(run(load(model(graph)), {vector_of({1, 2, 3})})[0], vector_of({0})));
}

TEST(LoadOnnx, NamesStayText) {
  const std::string name = "größe {} <0> \"/\" 大";
  const OnnxModel loaded = load(model(input(name, {1}) + node("Neg", {name}, {"y"}) + output("y")));
  EXPECT_EQ(name_of(loaded.inputs[0]), name);
  const TemporaryFolder folder;
  save_onnx(folder / "copy", loaded.inputs, loaded.outputs, Executor());
  EXPECT_EQ(name_of(load_onnx(folder / "copy").inputs[0]), name);
}

TEST(LoadOnnx, TheManualListsItsOps) {
  std::string list;
  for (const std::string& op : onnx_ops()) list += (list.empty() ? "" : ", ") + op;
  std::string manual = read_file(WEFT_SOURCE_FOLDER "/docs/onnx.md");
  std::ranges::replace(manual, '\n', ' ');
  EXPECT_NE(manual.find("  " + list + ".  "), manual.npos) << "docs/onnx.md needs this paragraph:\n"
                                                           << list << ".";
}

}  // namespace
}  // namespace weft::onnx_bytes
