#include <weft/onnx.h>

#include "onnx/graphs_to_save.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

using testing::ContainsRegex;
using testing::UnorderedElementsAre;

class SaveOnnx : public testing::Test {
 protected:
  void save(const Nodes& inputs, const Nodes& outputs, const SaveOnnxOptions& options = {}) const {
    save_onnx(path_, inputs, outputs, executor_, options);
  }

  // The number of cases that were saved. The others must be refused for one of these causes.
  int count_round_trips(const std::vector<SaveCase>& cases, double tolerance,
                        const std::string& causes) {
    int count = 0;
    for (const SaveCase& row : cases) {
      SCOPED_TRACE(row.name);
      const GraphToSave graph = row.build();
      executor_ = Executor();
      try {
        save(graph.inputs, graph.outputs);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), ContainsRegex(causes));
        continue;
      }
      ++count;
      EXPECT_NO_THROW(expect_same_results(graph, tolerance));
    }
    return count;
  }

  void expect_same_results(const GraphToSave& graph, double tolerance) {
    const OnnxModel loaded = load_onnx(path_);
    const Function original = executor_.compile(graph.inputs, graph.outputs);
    const Function copy = Executor().compile(loaded.inputs, loaded.outputs);
    for (const Tensors& feeds : graph.calls) {
      const Tensors expected = original(feeds);
      const Tensors actual = copy(feeds);
      for (size_t index = 0; index < expected.size(); ++index)
        EXPECT_TRUE(is_near(actual.at(index), expected[index], tolerance)) << "output " << index;
    }
  }

  std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(path_.parent_path()))
      names.push_back(entry.path().filename());
    return names;
  }

  TemporaryFolder folder_;
  fs::path path_ = folder_ / "m.onnx";
  Executor executor_;
  Node x_ = placeholder("x", {Dim::dynamic(), 30});
  nn::Linear layer_{"layer", 30, 30};
};

const std::string kLacking = "ONNX has no|a collective cannot";

TEST_F(SaveOnnx, TheOpTableLoadsBackWithItsGradients) {
  EXPECT_GE(count_round_trips(op_table_to_save(DType::f64, false), 1e-12, kLacking), 290);
}

TEST_F(SaveOnnx, TheOpTableLoadsBackWithDynamicLengths) {
  const std::string causes =
      kLacking + "|give those inputs fixed shapes|is unknown, and ONNX needs it";
  EXPECT_GE(count_round_trips(op_table_to_save(DType::f64, true), 1e-12, causes), 280);
}

TEST_F(SaveOnnx, LayersLoopsAndUsersOpsLoadBack) {
  EXPECT_EQ(count_round_trips(models_to_save(), 1e-5, "^$"), std::ssize(models_to_save()));
}

TEST_F(SaveOnnx, KeepsNamesCurrentValuesAndWhatTrains) {
  const Node shift = variable("shift", counting({30}), {.trainable = false});
  executor_.set(layer_.bias, Tensor::full({30}, 7));
  save({x_}, {layer_(x_) + shift}, {.output_names = {"scores"}});
  const OnnxModel loaded = load_onnx(path_);
  EXPECT_EQ(loaded.inputs[0].shape(), x_.shape());
  EXPECT_TRUE(loaded.value("scores").is(loaded.outputs[0]));
  EXPECT_TRUE(gives(loaded.value("layer.bias"), Values(30, 7)));
  EXPECT_EQ(trainable_variables(loaded.outputs[0]).size(), 2);
}

TEST_F(SaveOnnx, NewExternalDataNeverOverwritesTheOldModels) {
  const GraphToSave graph{{x_}, {layer_(x_)}, {{random_tensor({2, 30}, 1)}}};
  for (const char* data : {"m.onnx.data", "m.onnx.data2", "m.onnx.data"}) {
    save(graph.inputs, graph.outputs, {.external_above = 100});
    EXPECT_THAT(files(), UnorderedElementsAre("m.onnx", data));
    expect_same_results(graph, 0);
  }
  save(graph.inputs, graph.outputs);
  EXPECT_THAT(files(), UnorderedElementsAre("m.onnx"));
}

TEST_F(SaveOnnx, RefusesByNameAndLeavesTheOldFile) {
  save({x_}, {layer_(x_)});
  const std::string before = read_file(path_);
  EXPECT_ERROR(save({x_}, {on_host(x_, [](auto&&...) {})}), "a callback cannot be saved");
  EXPECT_ERROR(save({x_}, {all_reduce(x_)}), "all_reduce: a collective cannot be saved");
  EXPECT_ERROR(save({x_}, {dropout(x_, 0.5)}), "random draws cannot be saved");
  EXPECT_ERROR(save({x_}, {lgamma(x_)}), "lgamma");
  EXPECT_ERROR(save({}, {linalg::cholesky(layer_.weight)}), "cholesky");
  EXPECT_ERROR(save({}, {x_ + 1}), "'x' is needed, but is not among the inputs");
  EXPECT_ERROR(save({x_}, {x_}, {.output_names = {"x"}}), "are named 'x'");
  EXPECT_ERROR(save({x_ + 1}, {x_}), "only placeholders can be inputs");
  EXPECT_EQ(read_file(path_), before);
  EXPECT_THAT(files(), UnorderedElementsAre("m.onnx"));
}

}  // namespace
}  // namespace weft
