// An op of your own, outside the library: its shape rule, its kernel and its gradient. The op is
// the activation snake(x, a) = x + sin(a x)^2 / a, whose frequencies `a` are learned.
#include <weft/nn/schedules.h>
#include <weft/weft.h>

#include <fmt/format.h>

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
    const std::optional<Shape> shape = broadcast_shapes(context.shape(0), context.shape(1));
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

// The check runs in f64 although the graph is f32. If a rule is wrong, its report says which.
void check_snake(uint64_t seed) {
  const Node x = variable("x", {4, 3}, init::uniform(-2, 2));
  const Node a = variable("a", {3}, init::uniform(0.5, 2));
  const GradientCheck check = check_gradients(snake(x, a), {x, a}, {}, {.order = 2, .seed = seed});
  if (!check) throw Error(check.report);
  fmt::print("{}\n", check.report);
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
    check_snake(options.seed);
    fit_a_wave(options, steps);
  });
}
