// A run that stops at a checkpoint and goes on, and one that goes on from this release's file.
#include <weft/weft.h>

#include <string>

#include "check.h"

namespace released {
namespace {

// Its state has weights, running statistics, Adam's moments and steps, and a random stream.
struct Run {
  explicit Run(uint64_t seed) : executor({.seed = seed}) {}

  void compile() {
    const Node x = placeholder("x", {Dim::dynamic(1, 8), 2});
    const Node y = placeholder("y", {Dim::dynamic(1, 8)}, DType::i64);
    nn::Pass pass{.training = true};
    // Before a batch norm a bias has only rounding noise for a gradient, which Adam would follow.
    const Node features = nn::Linear("fc1", 2, 8, {.bias = false})(x);
    const Node hidden =
        nn::Dropout("drop", 0.25)(tanh(nn::BatchNorm("norm", 8)(features, pass)), pass);
    const Node loss = cross_entropy(nn::Linear("fc2", 8, 2)(hidden), y);
    const Adam adam({.learning_rate = schedule::exponential(0.1, 0.9)});
    step = executor.compile({x, y}, {loss}, pass.updates + adam.minimize(loss));
  }

  // The losses of five more steps.
  Tensor train() const {
    const Tensor points = tensor_with({6, 2}, {0, 0, 0, 1, 1, 0, 1, 1, 2, 1, -1, 0.5});
    const Tensor labels = tensor_with({6}, {0, 1, 1, 0, 0, 1}, DType::i64);
    Tensor losses = Tensor::zeros({5});
    for (float& loss : losses.data<float>()) loss = step({points, labels})[0].item<float>();
    return losses;
  }

  Executor executor;
  Function step;
};

void resumes_its_own_checkpoint() {
  Run first(1);
  first.compile();
  const Tensor early = first.train();
  save_checkpoint("own.ckpt", first.executor.state(), {{"step", "5"}});
  const Tensor later = first.train();
  CHECK(describe_difference(later, early, 1e-3));

  // With another seed, all that the runs share comes from the file.
  Run second(2);
  second.compile();
  const Checkpoint checkpoint = load_checkpoint("own.ckpt");
  second.executor.restore(checkpoint.state);
  CHECK(checkpoint.metadata.at("step") == "5");
  CHECK(!describe_difference(second.train(), later, 1e-5));
}

// step5.ckpt is the `own.ckpt` that fd81480 wrote, and the numbers are those that it went on to.
void resumes_the_stored_checkpoint(bool restore_first) {
  const Checkpoint checkpoint = load_checkpoint("step5.ckpt");
  CHECK(checkpoint.metadata.at("step") == "5");
  Run run(3);
  if (restore_first) run.executor.restore(checkpoint.state);
  run.compile();
  if (!restore_first) run.executor.restore(checkpoint.state);
  expect_values(run.train(), {5}, {0.639148, 0.463454, 0.490639, 0.46554, 0.680002});
  const State state = run.executor.state();
  expect_values(
      state.at("norm.running_mean"), {8},
      {-0.0890135, -0.335671, -0.179024, -0.32119, 0.218241, 0.261444, -0.0947406, -0.368055});
  CHECK(state.at("norm.num_batches_tracked").item<int>() == 10);
}

}  // namespace

void run_training() {
  resumes_its_own_checkpoint();
  resumes_the_stored_checkpoint(false);
  resumes_the_stored_checkpoint(true);
}

}  // namespace released
