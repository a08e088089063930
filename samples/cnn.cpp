// Two convolutions and two linear layers learn Fashion-MNIST.
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/fashion_mnist.h"
#include "common/training.h"

using namespace weft;

struct Cnn {
  nn::Conv2d conv1{"conv1", 1, 32, 3, {.padding = 1}};
  nn::Conv2d conv2{"conv2", 32, 64, 3, {.padding = 1}};
  nn::Linear fc1{"fc1", 64 * 7 * 7, 128};
  nn::Linear fc2{"fc2", 128, 10};

  Node operator()(const Node& images) const {
    Node x = expand_dims(cast(images, DType::f32) / 127.5 - 1, 1);
    x = max_pool2d(relu(conv1(x)), 2);
    x = max_pool2d(relu(conv2(x)), 2);
    return fc2(relu(fc1(flatten(x, 1))));
  }
};

int main(int argc, char** argv) {
  std::string folder;
  int64_t epochs = 4;
  int64_t batch_size = 64;
  double learning_rate = 1e-3;
  samples::CommandLine command_line("Trains a convolutional network on Fashion-MNIST.",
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
    const Node logits = Cnn()(images);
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
