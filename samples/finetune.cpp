// Puts a new head on an ONNX image classifier, trains it on Fashion-MNIST, and saves it as ONNX.
#include <weft/onnx.h>
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/fashion_mnist.h"
#include "common/training.h"

using namespace weft;

namespace {

/// `images` as the model takes them: (batch, channels, height, width), from -1 to 1.
Node fitted_to(const OnnxModel& model, const Node& images, int64_t side) {
  const Shape shape = model.inputs.size() == 1 ? model.inputs[0].shape() : Shape{};
  if (!shape.has_rank() || shape.rank() != 4 || !shape[0].contains(1) || shape[1].min() > 4)
    throw Error(
        "--model: it must take one input of the shape (batch, channels, height, width), with a "
        "batch that is dynamic or 1");
  const auto length = [&](int axis, int64_t otherwise) {
    return shape[axis].is_fixed() ? shape[axis].value() : otherwise;
  };
  const Node grey = expand_dims(cast(images, DType::f32) / 127.5 - 1, 1);
  const Node large =
      interpolate(grey, {length(2, side), length(3, side)}, {.mode = InterpolateMode::linear});
  return cast(concat(std::vector<Node>(length(1, 3), large), 1), model.inputs[0].dtype());
}

[[noreturn]] void ask_for_features(const OnnxModel& model) {
  std::string choices;
  const std::vector<std::string> names = model.value_names();
  for (const std::string& name : std::span(names).last(std::min<size_t>(names.size(), 8)))
    choices += fmt::format("\n  {}  {}", name, to_string(model.value(name).shape()));
  throw Error("--features must name the value that the new head reads. The last ones are:" +
              choices);
}

/// A row for each image. A map is averaged over its positions, and a sequence over its tokens.
Node features_of(const OnnxModel& model, const Node& x, const std::string& name) {
  const auto rows_of = [&](const Node& batch) {
    const Node value = cast(model.on({batch}).value(name), DType::f32);
    if (value.shape().rank() == 4) return reduce_mean(value, {2, 3});
    return value.shape().rank() == 3 ? reduce_mean(value, 1) : flatten(value, 1);
  };
  if (!model.inputs[0].shape()[0].is_fixed()) return rows_of(x);
  const auto one_row = [&](const std::vector<Node>& image) {
    return std::vector{squeeze(rows_of(expand_dims(image[0], 0)), 0)};
  };
  return vmap(one_row, {x})[0];
}

std::vector<Tensor> first_rows(const std::vector<Tensor>& split, int64_t count) {
  std::vector<Tensor> part;
  part.reserve(split.size());
  for (const Tensor& all : split)
    part.push_back(Executor().evaluate(slice(constant(all), 0, 0, count)));
  return part;
}

}  // namespace

int main(int argc, char** argv) {
  std::string model_path;
  std::string features;
  std::string folder;
  std::string saved_path = "finetuned.onnx";
  int64_t side = 64;
  int64_t image_count = 10000;
  int64_t epochs = 1;
  int64_t batch_size = 32;
  double learning_rate = 1e-5;  // With its norms folded away, a model bears only short steps.
  double head_rate = 5e-3;
  bool head_only = false;
  samples::CommandLine command_line("Fine-tunes an ONNX image classifier on Fashion-MNIST.");
  command_line.add_input("--model", model_path, "The ONNX file");
  command_line.add("--features", features, "The value in it that the new head reads");
  command_line.add_input("--data", folder, "Folder with the four IDX files, plain or gzipped",
                         samples::fashion_mnist_files);
  command_line.add_output("--save", saved_path, "ONNX file to write");
  command_line.add("--side", side, "Of the images, if the model leaves it open");
  command_line.add("--images", image_count, "The most images to train on, and to test on");
  command_line.add("--epochs", epochs, "Passes over the training set");
  command_line.add("--batch-size", batch_size, "Images in a step");
  command_line.add("--learning-rate", learning_rate, "Adam's, for the model's own weights");
  command_line.add("--head-learning-rate", head_rate, "Adam's, for the new head");
  command_line.add("--head-only", head_only, "Leave the model's own weights as they are");
  samples::Training training(command_line, {.may_change = {"--data", "--epochs", "--save"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    if (model_path.empty()) throw Error("--model must name an ONNX image classifier");
    samples::require_writable("--save", saved_path);
    const OnnxModel model = load_onnx(model_path);
    const Node images = placeholder("images", {Dim::dynamic(), 28, 28}, DType::u8);
    const Node labels = placeholder("labels", {Dim::dynamic()}, DType::u8);
    const Node fitted = fitted_to(model, images, side);
    if (features.empty()) ask_for_features(model);
    const Node rows = features_of(model, fitted, features);
    if (!rows.shape()[1].is_fixed())
      throw Error("--features: the width of that value is not fixed");

    const nn::Linear head("new_head", rows.shape()[1].value(), 10);
    const Node logits = head(rows);
    const Node loss = cross_entropy(logits, labels);
    const Node correct = reduce_sum(argmax(logits, -1) == cast(labels, DType::i64));
    // The head starts from nothing, so it takes longer steps.
    Updates updates = Adam({.learning_rate = head_rate, .name = "head_adam"})
                          .minimize(loss, {head.weight, head.bias});
    if (!head_only)
      updates += Adam({.learning_rate = learning_rate}).minimize(loss, trainable_variables(rows));

    Executor executor(options);
    const Function step = executor.compile({images, labels}, {loss}, updates);
    const samples::FashionMnist data = samples::load_fashion_mnist(folder);
    const std::vector<Tensor> train = first_rows(data.train, image_count);
    Batches batches(train, {.batch_size = batch_size, .seed = options.seed});
    training.depends_on(train);
    training.run_epochs(executor, step, batches, epochs);

    save_onnx(saved_path, {images}, {logits}, executor, {.output_names = {"class_scores"}});
    fmt::print("saved '{}'\n", saved_path);
    const Function count_correct = executor.compile({images, labels}, {correct});
    fmt::print("test accuracy: {:.4f}\n",
               samples::accuracy(count_correct, first_rows(data.test, image_count), batch_size));
  });
}
