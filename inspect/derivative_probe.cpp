// A difference that disagrees counts only if it is steady: half the step gives the same slope, and
// the slopes on both sides meet. If it is not, a kink or a jump is near. Shorter steps get clear of
// those that are close by, and a point next to the given one gets clear of those right on it.
#include <weft/autodiff/backward.h>
#include <weft/graph/elements.h>
#include <weft/graph/op.h>
#include <weft/inspect/derivative_probe.h>
#include <weft/ops/creation.h>

#include <cmath>
#include <random>

namespace weft::detail {
namespace {

constexpr int kStepsTried = 4;
constexpr double kStepRatio = 16;
constexpr size_t kPointsTried = 4;

}  // namespace

std::vector<double> random_weights(int64_t count, uint64_t seed) {
  // The standard fixes the engine's numbers, but not those of its distributions.
  std::mt19937_64 engine(seed);
  std::vector<double> weights(count);
  for (double& weight : weights) {
    const double centred = static_cast<double>(engine() >> 11U) * 0x1p-52 - 1;
    weight = centred + std::copysign(0.5, centred);
  }
  return weights;
}

DerivativeProbe::DerivativeProbe(WideGraph& graph, const Node& of, const Node& by,
                                 const ProbeSettings& settings)
    : of_(of), by_(by), settings_(settings), value_(graph.compile({of}, {by}, of)) {
  const SourceLocation location = of.origin().location;
  const Node mix = zeros_like({of, location});
  gradient_ = graph.compile(Backward({of}, {by}, {.cut = graph.cut()}).pull({mix}, location),
                            {by, mix}, of);

  const std::vector<Tensor> base = graph.evaluate({of, by});
  base_value_ = base[0];
  by_shape_ = base[1].shape();
  scales_ = base[1].to_vector<double>();
  for (double& scale : scales_) scale = std::isfinite(scale) ? std::max(std::abs(scale), 1.0) : 1;
  set_mix({0, base_value_.size(), settings.seed});
}

bool DerivativeProbe::finds_mismatch() {
  const int64_t size = std::ssize(scales_);
  const bool is_elementwise = size <= settings_.max_elementwise;
  for (int64_t i = 0; i < (is_elementwise ? size : settings_.directions); ++i) {
    const uint64_t seed = settings_.seed + kPointsTried + i;
    const Part direction = is_elementwise ? Part{i, i + 1, seed} : Part{0, size, seed};
    const Comparison comparison = compare(direction);
    if (comparison.verdict == Verdict::differ) {
      failed_direction_ = direction;
      failure_ = comparison;
      return true;
    }
    ++(comparison.verdict == Verdict::agree ? compared : skipped);
    if (comparison.verdict == Verdict::agree && comparison.is_moved) ++moved;
  }
  return false;
}

GradientMismatch DerivativeProbe::mismatch() {
  // Halves a part for as long as one half still differs.
  const auto narrowed = [&](Part part, const auto& compare_part) {
    const auto differs = [&](const Part& half) {
      const Comparison comparison = compare_part(half);
      if (comparison.verdict != Verdict::differ) return false;
      part = half;
      failure_ = comparison;
      return true;
    };
    while (part.end - part.begin > 1) {
      const int64_t middle = (part.begin + part.end) / 2;
      if (!differs({part.begin, middle, part.seed}) && !differs({middle, part.end, part.seed}))
        break;
    }
    return part;
  };
  const Part direction =
      narrowed(failed_direction_, [&](const Part& half) { return compare(half); });
  const Part mix = narrowed(mix_part_, [&](const Part& half) {
    set_mix(half);
    return compare(direction);
  });

  GradientMismatch mismatch{of_, by_};
  double weight = 1;
  if (mix.end - mix.begin == 1) {
    mismatch.of_element = unravel(mix.begin, base_value_.shape().extents());
    weight *= random_weights(1, mix.seed)[0];
  }
  if (direction.end - direction.begin == 1) {
    mismatch.by_element = unravel(direction.begin, by_shape_.extents());
    weight *= random_weights(1, direction.seed)[0] * scales_[direction.begin];
  }
  // Adding 0 drops the sign of a zero.
  mismatch.analytic = failure_.analytic / weight + 0.0;
  mismatch.numeric = failure_.numeric / weight + 0.0;
  return mismatch;
}

// Elements that are not finite, such as masked scores, have no derivative to check.
void DerivativeProbe::set_mix(const Part& part) {
  mix_part_ = part;
  mix_ = Tensor::zeros(base_value_.shape(), DType::f64);
  const Values weights = random_weights(part.end - part.begin, part.seed);
  for (int64_t i = part.begin; i < part.end; ++i) {
    if (!std::isfinite(base_value_.data<double>()[i])) continue;
    mix_.data<double>()[i] = weights[i - part.begin];
  }
  points_.clear();
}

const std::optional<DerivativeProbe::Point>& DerivativeProbe::point(size_t index) {
  if (index < points_.size()) return points_[index];
  // Far enough for a step not to reach back. Later points are nearer, in case a domain ends here.
  const double distance =
      index == 0 ? 0 : std::max(1e-3, 8 * settings_.step) / std::pow(4, index - 1);
  Values offset = random_weights(std::ssize(scales_), settings_.seed + index);
  for (size_t i = 0; i < offset.size(); ++i) offset[i] *= distance * scales_[i];
  Point point{Tensor::of(by_shape_, offset), {}, {}};
  point.value = value_at(point.offset);
  if (point.value.empty()) return points_.emplace_back();

  point.gradient = gradient_({point.offset, mix_})[0].to_vector<double>();
  if (point.gradient.size() != scales_.size()) {
    throw error_at(of_.origin(), "a gradient does not have the shape of its input",
                   of_.op().name());
  }
  for (size_t i = 0; i < scales_.size(); ++i) {
    point.typical_slope = std::hypot(point.typical_slope, point.gradient[i] * scales_[i]);
  }
  point.typical_slope /= std::sqrt(std::ssize(scales_));
  for (size_t i = 0; i < point.value.size(); ++i) {
    const double weight = mix_.data<double>()[i];
    if (weight != 0) point.magnitude = std::hypot(point.magnitude, weight * point.value[i]);
  }
  if (!std::isfinite(point.typical_slope + point.magnitude)) return points_.emplace_back();
  return points_.emplace_back(std::move(point));
}

DerivativeProbe::Comparison DerivativeProbe::compare(const Part& direction) {
  if (base_value_.size() == 0) return {Verdict::agree};
  for (size_t index = 0; index < kPointsTried; ++index) {
    const std::optional<Point>& at = point(index);
    const Comparison comparison = at ? compare_at(*at, direction, index > 0) : Comparison{};
    if (comparison.verdict != Verdict::unsteady) return comparison;
  }
  return {};
}

DerivativeProbe::Comparison DerivativeProbe::compare_at(const Point& point, const Part& direction,
                                                        bool is_moved) const {
  Values along = random_weights(direction.end - direction.begin, direction.seed);
  double analytic = 0;
  for (int64_t i = direction.begin; i < direction.end; ++i) {
    along[i - direction.begin] *= scales_[i];
    analytic += along[i - direction.begin] * point.gradient[i];
  }
  const auto one_sided_slope = [&](double step) {
    Tensor offset = point.offset.clone();
    const std::span<double> elements = offset.data<double>().subspan(direction.begin);
    for (size_t i = 0; i < along.size(); ++i) elements[i] += step * along[i];
    const Values value = value_at(offset);
    const std::span<const double> mix = mix_.data<double>();
    double change = value.empty() ? NAN : 0;
    for (size_t i = 0; i < value.size(); ++i) {
      if (mix[i] != 0) change += mix[i] * (value[i] - point.value[i]);
    }
    return change / step;
  };
  // The 1 stands for terms that have cancelled on the way to a small value.
  const auto noise = [&](double step) { return settings_.rounding * (1 + point.magnitude) / step; };
  const double size = std::abs(analytic) + point.typical_slope * std::sqrt(std::ssize(along));
  const double allowed = settings_.tolerance * size + noise(settings_.step);

  double step = settings_.step;
  for (int tried = 0; tried < kStepsTried; ++tried, step /= kStepRatio) {
    const double right = one_sided_slope(step);
    const double left = one_sided_slope(-step);
    const double numeric = (right + left) / 2;
    const double error = std::abs(numeric - analytic);
    if (error <= allowed) return {Verdict::agree, analytic, numeric, is_moved};

    const double near_right = one_sided_slope(step / 2);
    const double near_left = one_sided_slope(-step / 2);
    // Curvature parts the two sides in proportion to the step, and a kink by a constant.
    const double unsteadiness = std::abs(numeric - (near_right + near_left) / 2) +
                                std::abs((right - left) - 2 * (near_right - near_left));
    // Many kinks right on the point can cancel by chance, but a moved point has none.
    const bool is_steady = is_moved || unsteadiness <= allowed + settings_.tolerance * error;
    if (is_steady && error > allowed + noise(step) + 100 * unsteadiness) {
      return {Verdict::differ, analytic, numeric, is_moved};
    }
  }
  return {};
}

// Empty if the graph refuses the point, as a loss does a probability above 1.
DerivativeProbe::Values DerivativeProbe::value_at(const Tensor& offset) const {
  try {
    const Tensor value = value_({offset})[0];
    return value.shape() == base_value_.shape() ? value.to_vector<double>() : Values{};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace weft::detail
