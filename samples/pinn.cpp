// A physics-informed network solves Burgers' equation, u_t + u u_x = viscosity u_xx, for x in
// [-1, 1] and t in [0, 1]. It sees no data: its loss is how far its own derivatives miss the
// equation at random points.
#include <weft/nn/schedules.h>
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/picture_file.h"
#include "common/training.h"
#include "pinn_support/exact_solution.h"
#include "pinn_support/picture.h"

using namespace weft;

namespace {

// Whatever the layers give, u(x, 0) = -sin(pi x) and u(-1, t) = u(1, t) = 0.
Node network(const Node& x, const Node& t, int64_t width, int64_t depth) {
  const nn::LinearOptions for_tanh{.weight_init = init::xavier_normal(5.0 / 3)};
  Node h = concat({x, 2 * t - 1}, 1);
  for (int64_t layer = 0; layer < depth; ++layer) {
    h = tanh(nn::Linear(fmt::format("hidden.{}", layer), h.shape()[1].value(), width, for_tanh)(h));
  }
  return t * (1 - square(x)) * nn::Linear("output", width, 1)(h) - sin(burgers::kPi * x);
}

// Each u depends on its own point alone, so the gradient of their sum holds every derivative.
Node equation_loss(const Node& u, const Node& x, const Node& t) {
  const std::vector<Node> slopes = gradients(reduce_sum(u), {x, t});
  const Node& u_x = slopes[0];
  const Node& u_t = slopes[1];
  const Node u_xx = gradients(reduce_sum(u_x), {x})[0];
  // A shock forms at x = 0. Under a squared loss, the few points in it would drown all others.
  return huber_loss(u_t + u * u_x, burgers::kViscosity * u_xx, {.delta = 0.05});
}

// They follow from the seed and the step alone, so a resumed run sees the same ones.
std::vector<Tensor> random_points(int64_t count, uint64_t seed, int64_t step) {
  const uint64_t draw = (seed << 32) + 2 * step;
  return {init::uniform(-1, 1)({count, 1}, DType::f32, draw),
          init::uniform(0, 1)({count, 1}, DType::f32, draw + 1)};
}

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 15000;
  int64_t points = 256;
  int64_t width = 32;
  int64_t depth = 4;
  double learning_rate = 5e-3;
  int64_t iterations = 0;
  int64_t fixed_points = 8192;
  samples::CommandLine command_line("Solves Burgers' equation with a physics-informed network.");
  command_line.add("--steps", steps, "Training steps");
  command_line.add("--points", points, "Random points in a step");
  command_line.add("--width", width, "Units in a hidden layer");
  command_line.add("--depth", depth, "Hidden layers");
  command_line.add("--learning-rate", learning_rate, "Adam's highest learning rate");
  command_line.add("--lbfgs", iterations, "Iterations of L-BFGS after Adam", 0);
  command_line.add("--lbfgs-points", fixed_points, "The random points that all of those use");
  samples::PictureFile picture(command_line, "pinn.svg", "the solution and its error");
  samples::Training training(command_line,
                             {.may_change = {"--picture", "--lbfgs", "--lbfgs-points"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    picture.require_writable();
    const Node x = placeholder("x", {Dim::dynamic(1), 1});
    const Node t = placeholder("t", {Dim::dynamic(1), 1});
    const Node u = network(x, t, width, depth);
    const Node loss = equation_loss(u, x, t);

    Executor executor(options);
    const Adam adam({.learning_rate = schedule::warmup_cosine(learning_rate, steps / 20, steps)});
    const Function step = executor.compile({x, t}, {loss}, adam.minimize(loss));

    // The exact solution only scores the network.
    const burgers::Grid grid;
    const Feeds on_grid{{x, grid.x}, {t, grid.t}};
    const Node exact = constant(grid.exact);
    const Node error = reduce_norm(u - exact) / reduce_norm(exact);
    const auto score = [&] {
      return fmt::format("relative L2 error: {:.4f}",
                         executor.evaluate(error, on_grid).item<double>());
    };

    training.run(executor, {.steps = steps, .report_every = 1000, .note = score}, [&](int64_t k) {
      return step(random_points(points, options.seed, k))[0].item<double>();
    });
    if (iterations > 0) {
      const std::vector<Tensor> fixed = random_points(fixed_points, options.seed, steps);
      const LbfgsResult fit =
          lbfgs(executor, loss, trainable_variables(loss), {{x, fixed[0]}, {t, fixed[1]}},
                {.max_iterations = iterations, .history = 50});
      fmt::print("L-BFGS: loss {:.4g} after {} iterations\n", fit.loss, fit.iterations);
    }
    picture.write(burgers::picture(grid, executor.evaluate(u, on_grid)));
    fmt::print("{}\n", score());
  });
}
