// A perceptron predicts one column of a CSV file from the others.
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/regression_data.h"
#include "common/text.h"
#include "common/training.h"

using namespace weft;

namespace {

// The mean and the standard deviation of each column. A constant column has the scale 1.
std::pair<Node, Node> column_statistics(const Tensor& rows) {
  const Node values = constant(rows);
  const Node varies = reduce_max(values, 0) > reduce_min(values, 0);
  const Node scale = where(varies, reduce_std(values, 0), 1);
  return {constant(evaluate(reduce_mean(values, 0))), constant(evaluate(scale))};
}

Node root_mean_square(const Node& x) { return sqrt(reduce_mean(x * x)); }

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 2000;
  int64_t batch_size = 64;
  int64_t width = 64;
  double learning_rate = 3e-3;
  samples::CommandLine command_line("Fits a multilayer perceptron to a table of numbers.");
  samples::RegressionSource source(command_line);
  command_line.add("--steps", steps, "Training steps");
  command_line.add("--batch-size", batch_size, "Rows in a step");
  command_line.add("--width", width, "Units in each hidden layer");
  command_line.add("--learning-rate", learning_rate, "Adam's learning rate");
  samples::Training training(command_line, {.may_change = {"--data", "--steps"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    const samples::RegressionData data = source.load(options.seed);
    const int64_t features = data.train[0].size(1);
    fmt::print("predicting '{}' from {} columns: {} rows to train on, {} held out\n",
               samples::printable(data.target_name), features, data.train[0].size(0),
               data.test[0].size(0));

    // Scaled in f64, because f32 would lose small differences between large values, such as times.
    const auto [x_mean, x_scale] = column_statistics(data.train[0]);
    const auto [y_mean, y_scale] = column_statistics(data.train[1]);
    const Node x = placeholder("x", {Dim::dynamic(1), features}, DType::f64);
    const Node y = placeholder("y", {Dim::dynamic(1), 1}, DType::f64);
    Node hidden = cast((x - x_mean) / x_scale, DType::f32);
    hidden = silu(nn::Linear("fc1", features, width)(hidden));
    hidden = silu(nn::Linear("fc2", width, width)(hidden));
    const Node prediction =
        cast(nn::Linear("fc3", width, 1)(hidden), DType::f64) * y_scale + y_mean;
    const Node loss = reduce_mean(pow((prediction - y) / y_scale, 2));

    Executor executor(options);
    const Adam adam({.learning_rate = learning_rate});
    const Function step = executor.compile({x, y}, {loss}, adam.minimize(loss));
    const Function measure =
        executor.compile({x, y}, {root_mean_square(y_mean - y), root_mean_square(prediction - y)});

    Batches batches(data.train, {.batch_size = batch_size, .seed = options.seed});
    training.depends_on(data.train);
    training.run(executor, {.steps = steps, .report_every = 500}, [&](int64_t number) {
      const int64_t epoch = number / batches.count();
      return step(batches.get(epoch, number % batches.count()))[0].item<double>();
    });

    const std::vector<Tensor> errors = measure(data.test);
    fmt::print("held-out RMSE of always predicting the mean: {:.4g}\n", errors[0].item<double>());
    fmt::print("held-out RMSE: {:.4g}\n", errors[1].item<double>());
  });
}
