// A neural ODE learns the motion of a damped pendulum. The network is the right-hand side of the
// equation, and never sees a slope: it trains through the solver, on short stretches of one path.
// Its score is how well it then follows that whole path from the first point alone.
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/picture_file.h"
#include "common/training.h"
#include "neural_ode_support/picture.h"

using namespace weft;

namespace {

constexpr int64_t kPoints = 201;
constexpr double kInterval = 0.1;
constexpr double kFriction = 0.2;

// The last axis of a state holds the angle and its velocity.
Node pendulum_slope(const Node& y, const Node& /*t*/) {
  const std::vector<Node> parts = split(y, 2, -1);
  return concat({parts[1], -sin(parts[0]) - kFriction * parts[1]}, -1);
}

Node first_times(int64_t count) { return kInterval * cast(arange(count), DType::f32); }

// Where the stretches begin. That follows from the seed and the step, so a resumed run agrees.
Tensor random_starts(int64_t count, int64_t window, uint64_t seed, int64_t step) {
  const auto places = static_cast<double>(kPoints - window + 1);
  return init::uniform(0, places)({count}, DType::f64, (seed << 32) + step).astype(DType::i64);
}

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 2000;
  int64_t batch_size = 32;
  int64_t window = 10;
  int64_t width = 32;
  double learning_rate = 2e-2;
  samples::CommandLine command_line("Fits a neural ODE to the path of a damped pendulum.");
  command_line.add("--steps", steps, "Training steps");
  command_line.add("--batch-size", batch_size, "Stretches of the path in a step");
  command_line.add("--window", window, "Points in a stretch", 2);
  command_line.add("--width", width, "Units in each of the two hidden layers");
  command_line.add("--learning-rate", learning_rate, "Adam's highest learning rate");
  samples::PictureFile picture(command_line, "neural_ode.svg", "the learned and the true path");
  samples::Training training(command_line, {.may_change = {"--picture"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    if (window > kPoints) {
      throw Error(fmt::format("--window cannot exceed the {} points of the path", kPoints));
    }
    picture.require_writable();
    Executor executor(options);
    const Node times = first_times(kPoints);
    const Node release = constant(Tensor::of<float>({2}, {2.5, 0}));
    const Tensor observed = executor.evaluate(odeint(pendulum_slope, release, times));
    const Node truth = constant(observed);

    const nn::Linear first("first", 2, width);
    const nn::Linear second("second", width, width);
    const nn::Linear last("last", width, 2);
    const auto network = [&](const Node& y, const Node& /*t*/) {
      return last(tanh(second(tanh(first(y)))));
    };

    // All stretches are solved as one system, whose result is (window, batch, 2). The gradient
    // takes memory for `max_steps`, and a stretch needs far fewer than the default.
    const Node starts = placeholder("starts", {batch_size}, DType::i64);
    const Node predicted = odeint(network, gather(truth, starts), first_times(window),
                                  {.rtol = 1e-4, .atol = 1e-6, .max_steps = 256});
    const Node loss = mse_loss(predicted, gather(truth, expand_dims(arange(window), 1) + starts));
    const Adam adam({.learning_rate = schedule::warmup_cosine(learning_rate, steps / 20, steps)});
    const Function step = executor.compile({starts}, {loss}, adam.minimize(loss));

    const Node path = odeint(network, release, times);
    const Function follow =
        executor.compile({}, {path, reduce_norm(path - truth) / reduce_norm(truth)});
    const auto score = [&] {
      return fmt::format("relative L2 error: {:.4f}", follow()[1].item<double>());
    };

    training.run(executor, {.steps = steps, .report_every = 200, .note = score}, [&](int64_t k) {
      return step({random_starts(batch_size, window, options.seed, k)})[0].item<double>();
    });
    picture.write(pendulum::picture(executor.evaluate(times), observed, follow()[0]));
    fmt::print("{}\n", score());
  });
}
