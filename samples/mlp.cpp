// A 784-256-128-10 perceptron learns Fashion-MNIST.
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/fashion_mnist.h"
#include "common/training.h"

using namespace weft;

int main(int argc, char** argv) {
  std::string folder;
  int64_t epochs = 10;
  int64_t batch_size = 128;
  double learning_rate = 1e-3;
  samples::CommandLine command_line("Trains a multilayer perceptron on Fashion-MNIST.",
                                    samples::Ranks::many);
  command_line.add_input("--data", folder, "Folder with the four IDX files, plain or gzipped",
                         samples::fashion_mnist_files);
  command_line.add("--epochs", epochs, "Passes over the training set");
  command_line.add("--batch-size", batch_size, "Images in a step, on all ranks together");
  command_line.add("--learning-rate", learning_rate, "Adam's learning rate");
  samples::Training training(command_line, {.may_change = {"--data", "--epochs"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    const samples::FashionMnist data = samples::load_fashion_mnist(folder);

    const Node images = placeholder("images", {Dim::dynamic(), 28, 28}, DType::u8);
    const Node labels = placeholder("labels", {Dim::dynamic()}, DType::u8);
    Node x = cast(flatten(images, 1), DType::f32) / 127.5 - 1;
    x = relu(nn::Linear("fc1", 784, 256)(x));
    x = relu(nn::Linear("fc2", 256, 128)(x));
    const Node logits = nn::Linear("fc3", 128, 10)(x);
    const Node loss = cross_entropy(logits, labels);
    const Node correct = reduce_sum(argmax(logits, -1) == cast(labels, DType::i64));

    Executor executor(options);
    const Adam adam({.learning_rate = learning_rate});
    const DataParallel parallel(dim(images, 0));
    const Function step =
        executor.compile({images, labels}, {parallel.mean(loss)}, parallel.minimize(adam, loss));
    const Function count_correct = executor.compile({images, labels}, {correct});

    Batches batches(
        data.train,
        {.batch_size = batch_size, .seed = options.seed, .shard = command_line.shard()});
    training.depends_on(data.train);
    training.run_epochs(executor, step, batches, epochs);
    fmt::print("test accuracy: {:.4f}\n", samples::accuracy(count_correct, data.test));
  });
}
