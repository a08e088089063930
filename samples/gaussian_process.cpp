// Regression with a Gaussian process. L-BFGS fits the length scale, the amplitude and the noise by
// the marginal likelihood, whose gradient goes through a Cholesky factorisation.
#include <weft/weft.h>

#include <fmt/format.h>

#include <numbers>

#include "common/command_line.h"
#include "common/picture_file.h"
#include "gaussian_process_support/picture.h"

using namespace weft;

namespace {

// The memory grows with the square of the points, and the time with the cube.
constexpr int64_t kMostPoints = 10000;
constexpr int64_t kDrawnPoints = 300;

// A row (x, y) for each point: a noisy wave, with a gap in which the band widens.
Tensor made_up_points(int64_t count, uint64_t seed) {
  const Node spread = 8 * random_uniform({count}, {.dtype = DType::f64});
  const Node x = where(spread > 5, spread + 2, spread);
  const Node y = sin(2 * x) + 0.3 * x + 0.2 * random_normal({count}, {.dtype = DType::f64});
  return Executor({.seed = seed}).evaluate(stack({x, y}, 1));
}

Tensor points_in(const std::string& file) {
  const CsvTable table = load_csv(file, {.dtype = DType::f64});
  for (const std::string& note : table.notes) fmt::print("note: {}\n", note);
  if (table.values.size(1) != 2)
    throw Error(fmt::format("'{}' has {} columns, and not x and y", file, table.values.size(1)));
  return table.values;
}

// Its logarithm is the variable, which keeps it positive.
Node positive(const std::string& name, const Node& start) {
  const Tensor logarithm = evaluate(log(start));
  if (!std::isfinite(logarithm.item<double>()))
    throw Error("x and y must be finite, and must vary");
  return exp(variable("log_" + name, logarithm));
}

}  // namespace

int main(int argc, char** argv) {
  int64_t count = 200;
  std::string file;
  samples::CommandLine command_line("Fits a Gaussian process to points in the plane.");
  command_line.add("--points", count, "How many points to make up", 2);
  command_line.add_input("--data", file, "A CSV file with the columns x and y, in place of those");
  samples::PictureFile picture(command_line, "gaussian_process.svg", "the fit and its band");

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    picture.require_writable();
    Tensor points = file.empty() ? Tensor() : points_in(file);
    if (points.has_value()) count = points.size(0);
    if (count > kMostPoints)
      throw Error(fmt::format("{} points are more than {}", count, kMostPoints));
    if (!points.has_value()) points = made_up_points(count, options.seed);
    const Node x = select(constant(points), 1, 0);
    const Node y = select(constant(points), 1, 1);

    const Node length = positive("length", 0.2 * reduce_std(x));
    const Node amplitude = positive("amplitude", reduce_std(y));
    const Node noise = positive("noise", 0.3 * reduce_std(y));
    const auto covariance = [&](const Node& a, const Node& b) {
      return square(amplitude) * exp(-0.5 * square((expand_dims(a, 1) - b) / length));
    };
    const Node factor = linalg::cholesky(covariance(x, x) + square(noise) * eye(count, DType::f64));
    const Node whitened = linalg::solve_triangular(factor, y - reduce_mean(y));
    const Node loss = 0.5 * reduce_sum(square(whitened)) + reduce_sum(log(diagonal(factor))) +
                      0.5 * static_cast<double>(count) * std::log(2 * std::numbers::pi);

    Executor executor(options);
    const LbfgsResult fit = lbfgs(executor, loss, trainable_variables(loss));
    fmt::print("{} after {} iterations\n", fit.converged ? "converged" : "not converged",
               fit.iterations);
    for (const auto& [name, value] :
         {std::pair{"length scale", length}, {"amplitude", amplitude}, {"noise", noise}})
      fmt::print("{}: {:.6g}\n", name, executor.evaluate(value).item<double>());
    fmt::print("log marginal likelihood: {:.10g}\n", -fit.loss);

    const Node share = cast(arange(kDrawnPoints), DType::f64) / (kDrawnPoints - 1);
    const Node grid = reduce_min(x) + (1.2 * share - 0.1) * (reduce_max(x) - reduce_min(x));
    const Node explained = linalg::solve_triangular(factor, covariance(x, grid));
    const Node mean = reduce_mean(y) + matmul(whitened, explained);
    const Node deviation = sqrt(relu(square(amplitude) - reduce_sum(square(explained), 0)));
    std::vector<std::vector<double>> curves;
    for (const Tensor& curve :
         executor.compile({}, {x, y, grid, mean, mean - 2 * deviation, mean + 2 * deviation})())
      curves.push_back(curve.to_vector<double>());
    picture.write(
        regression::picture(curves[0], curves[1], {curves[2], curves[3], curves[4], curves[5]}));
  });
}
