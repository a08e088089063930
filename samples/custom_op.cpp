// An op of your own, outside the library: its shape rule, its kernel and its gradient. The op is
// the activation snake(x, a) = x + sin(a x)^2 / a, whose frequencies `a` are learned.
#include <weft/nn/schedules.h>
#include <weft/weft.h>

#include <fmt/format.h>

#include <cmath>

#include "common/command_line.h"
#include "common/progress.h"

using namespace weft;

namespace {

class Snake final : public Op {
 public:
  std::string name() const override { return "Snake"; }

  // Runs when the node is built, and again for each plan. Weft adds the user's line to an error.
  TensorType infer_shape(const ShapeContext& context) const override {
    if (!is_float(context.dtype(0)) || context.dtype(1) != context.dtype(0)) {
      throw Error("x and a must be floats of one dtype");
    }
    const std::optional<Shape> shape = broadcast(context.shape(0), context.shape(1));
    if (!shape) throw Error("the shapes of x and a do not broadcast");
    return {*shape, context.dtype(0)};
  }

  // Runs once for each plan, and only describes the work. Weft fuses it with its neighbours.
  View compute(ComputeContext& context) const override {
    const Expr x = context.input(0);
    const Expr a = context.input(1);
    const Expr wave = Expr::apply(ScalarFn::sin, {a * x});
    return context.map(x + wave * wave / a);
  }

  // Made of ordinary ops, so it has derivatives too. `sum_to_shape` undoes the broadcast.
  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node& x = context.input(0);
    const Node& a = context.input(1);
    const Node slope = sin(2 * a * x);
    const Node by_x = 1 + slope;
    const Node by_a = (x * slope - (context.output() - x)) / a;
    return {sum_to_shape(context.grad() * by_x, shape_of(x)),
            sum_to_shape(context.grad() * by_a, shape_of(a))};
  }
};

Node snake(const Operand& x, const Node& a) {
  return make_node(std::make_shared<Snake>(), {x, a}, x.location);
}

// The largest distance between the gradient of the scalar `y` and central differences.
double gradient_error(Executor& executor, const Node& y, const Node& x) {
  constexpr double kStep = 1e-6;
  const Function value = executor.compile({}, {y});
  const Tensor gradient = executor.evaluate(gradients(y, {x})[0]);
  const Tensor original = executor.get(x);
  double worst = 0;
  for (int64_t index = 0; index < original.size(); ++index) {
    const auto moved_by = [&](double offset) {
      Tensor moved = original.clone();
      moved.data<double>()[index] += offset;
      executor.set(x, moved);
      return value()[0].item<double>();
    };
    const double slope = (moved_by(kStep) - moved_by(-kStep)) / (2 * kStep);
    const double distance = std::abs(slope - gradient.data<double>()[index]);
    if (std::isnan(distance) || distance > worst) worst = distance;
  }
  executor.set(x, original);
  return worst;
}

// In f64, where the differences are good to about 1e-9.
void check_gradients(const ExecutorOptions& options) {
  const Node x = variable("x", {4, 3}, init::uniform(-2, 2), {.dtype = DType::f64});
  const Node a = variable("a", {3}, init::uniform(0.5, 2), {.dtype = DType::f64});
  Executor executor(options);
  Node y = reduce_mean(sin(snake(x, a)));
  for (const int order : {1, 2}) {
    for (const Node& input : {x, a}) {
      const double error = gradient_error(executor, y, input);
      fmt::print("order {}, by {}: within {:.1e} of finite differences\n", order, name_of(input),
                 error);
      if (!(error < 1e-6)) throw Error("the gradient of Snake is wrong");
    }
    const std::vector<Node> slopes = gradients(y, {x, a});
    y = reduce_sum(sin(slopes[0])) + reduce_sum(sin(slopes[1]));
  }
}

void fit_a_wave(const ExecutorOptions& options, int64_t steps) {
  const Node x = expand_dims(cast(arange(256), DType::f32) / 32 - 4, 1);
  const Node wave = sin(3 * x) + 0.5 * x;
  const Node frequencies = variable("frequencies", {32}, init::uniform(1, 3));
  const Node hidden = snake(nn::Linear("fc1", 1, 32)(x), frequencies);
  const Node loss = mse_loss(nn::Linear("fc2", 32, 1)(hidden), wave);

  Executor executor(options);
  const Adam adam({.learning_rate = schedule::warmup_cosine(0.02, 0, steps)});
  const Function step = executor.compile({}, {loss}, adam.minimize(loss));
  fmt::print("mean squared error at first: {:.2e}\n", executor.evaluate(loss).item<double>());
  samples::Progress progress("training", steps);
  for (int64_t taken = 0; taken < steps; ++taken) progress.advance(step()[0].item<double>());
  progress.finish();
  fmt::print("mean squared error: {:.2e}\n", executor.evaluate(loss).item<double>());
}

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 1000;
  samples::CommandLine command_line("Defines an op, checks its gradient, and trains with it.");
  command_line.add("--steps", steps, "Training steps");
  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    check_gradients(options);
    fit_a_wave(options, steps);
  });
}
