// A scan over the times. For each, a while loop takes steps until one reaches past it, and the row
// comes from that step's interpolant. So the times do not change which steps are taken.
#include <weft/autodiff/custom_gradient.h>
#include <weft/autodiff/gradients.h>
#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/required.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>
#include <weft/solvers/detail/dormand_prince.h>
#include <weft/transforms/detail/flagged_loop.h>
#include <weft/transforms/detail/traced_function.h>
#include <weft/transforms/scan.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

using Nodes = std::vector<Node>;

// How the size changes from one step to the next.
constexpr double kSafety = 0.9;
constexpr double kMostGrowth = 10;
constexpr double kMostShrinking = 0.2;
constexpr double kErrorExponent = 1.0 / 5;
// A step this near to the last time stretches to it, so that no sliver is left.
constexpr double kMostStretch = 1.01;

struct SolverState {
  Node time;
  Node y;
  Node next_size;  ///< Without its sign.
  Node steps_tried;
  OdeStep last_step;

  static SolverState of(const Nodes& n) {
    return {n[0], n[1], n[2], n[3], {n[4], n[5], n[6], n[7], n[8], n[9], n[10]}};
  }

  Nodes nodes() const {
    const OdeStep& s = last_step;
    return {time,    y,        next_size,     steps_tried,  s.time, s.size,
            s.start, s.change, s.first_slope, s.last_slope, s.bulge};
  }
};

// The value of `value` with the derivatives of `twin`, which is computed only for those.
Node with_derivatives_of(const Node& value, const Node& twin) {
  return custom_gradient(value, {twin}, [](const Node& gradient) { return Nodes{gradient}; });
}

class OdeSolver {
 public:
  /// `times` is an f64 vector.
  OdeSolver(const Origin& origin, const TracedFunction& slope, const Node& times,
            const OdeOptions& options)
      : origin_(origin),
        options_(options),
        slope_([&slope](const Node& y, const Node& t) {
          return slope({y, cast(t, y.dtype())});
        }),
        overflow_(fmt::format("max_steps = {} steps do not reach the last time; the equation may "
                              "be stiff, or its solution not finite",
                              options.max_steps)),
        first_time_(reshape(slice(times, 0, 0, 1), Shape{})),
        last_time_(stop_gradient(reshape(slice(times, 0, -1, dim(times, 0)), Shape{}))),
        direction_(where(last_time_ < first_time_, full({}, -1, DType::f64), 1)) {
    const Node gaps = slice(times, 0, 1, dim(times, 0)) - slice(times, 0, 0, -1);
    times_ = required(times, reduce_all(isfinite(times)) && reduce_all(gaps * direction_ >= 0),
                      "the times must be finite, and only rise or only fall");
  }

  Node path_from(const Node& y0) const {
    const auto row = [&](const Nodes& carry, const Nodes& when) {
      return on_behalf_of(origin_, [&] {
        const Nodes reached = stepped_to(when[0], carry);
        return ScanResult{reached, {SolverState::of(reached).last_step.at(when[0])}};
      });
    };
    return scan(row, first_state(y0).nodes(), {times_}).stacked[0];
  }

 private:
  // The root mean square of `x` in units of the tolerance at `magnitude`, as f64.
  Node scaled_norm(const Node& x, const Node& magnitude) const {
    const Node tolerance = options_.atol + options_.rtol * cast(magnitude, DType::f64);
    const Node scaled = flatten(where(x == 0, 0, cast(x, DType::f64) / tolerance));
    const Node count = cast(maximum(dim(scaled, 0), 1), DType::f64);
    return stop_gradient(sqrt(reduce_sum(square(scaled)) / count));
  }

  // By the rule of Hairer, Norsett and Wanner, from the first two derivatives.
  Node first_size(const Node& y0, const Node& first_slope) const {
    const Node value = scaled_norm(y0, abs(y0));
    const Node speed = scaled_norm(first_slope, abs(y0));
    const Node guess =
        where(value > 1e-5 && speed > 1e-5 && isfinite(speed), 0.01 * value / speed, 1e-6);
    const Node probe = minimum(guess, abs(last_time_ - first_time_));
    const Node further = slope_(y0 + cast(probe * direction_, y0.dtype()) * first_slope,
                                first_time_ + probe * direction_);
    const Node rate = maximum(speed, scaled_norm(further - first_slope, abs(y0)) / probe);
    const Node from_rate = where(rate > 1e-15 && isfinite(rate), pow(0.01 / rate, kErrorExponent),
                                 maximum(guess * 1e-3, 1e-6));
    return stop_gradient(minimum(100 * guess, from_rate));
  }

  // Until a step is taken, a straight line stands in for the last one.
  SolverState first_state(const Node& y0) const {
    const Node slope = slope_(y0, first_time_);
    const Node one = full({}, 1, DType::f64);
    return {first_time_,
            y0,
            first_size(y0, slope),
            full({}, 0, DType::i64),
            {first_time_, one, y0, slope, slope, slope, zeros_like(y0)}};
  }

  Nodes stepped_to(const Node& when, const Nodes& state) const {
    const auto is_short = [&](const Nodes& now) {
      return on_behalf_of(origin_, [&] {
        const Node time = SolverState::of(now).time;
        // A row at the first time needs a step's interpolant too, for its higher derivatives.
        const Node has_no_step = time == first_time_ && time != last_time_;
        return (when - time) * direction_ > 0 || has_no_step;
      });
    };
    const auto step = [&](const Nodes& now) {
      return on_behalf_of(origin_, [&] { return after_one_try(SolverState::of(now)); });
    };
    return flagged_loop(origin_, is_short, step, state, options_.max_steps, overflow_);
  }

  Nodes after_one_try(const SolverState& now) const {
    const Node left = stop_gradient(abs(last_time_ - now.time));
    const Node is_last = now.next_size * kMostStretch >= left;
    const Node length = stop_gradient(where(is_last, left, now.next_size));
    const Node size =
        required(length * direction_, now.steps_tried < options_.max_steps, overflow_);
    const auto tried = [&](const Node& with_size) {
      return try_step(slope_, now.time, with_size, now.y, now.last_step.last_slope);
    };
    auto [step, error] = tried(size);
    const Node end = now.y + step.change;
    const Node ratio = scaled_norm(error, maximum(abs(now.y), abs(end)));
    const Node is_taken = ratio <= 1 && reduce_all(isfinite(end));

    // A step that is refused may hold NaN, and 0 times that would reach the gradients.
    const OdeStep harmless = tried(where(is_taken, size, 0)).step;
    step.change = with_derivatives_of(step.change, harmless.change);
    step.last_slope = with_derivatives_of(step.last_slope, harmless.last_slope);
    step.bulge = with_derivatives_of(step.bulge, harmless.bulge);
    const Node reached = now.time + size;
    const Node time = with_derivatives_of(where(is_last, last_time_, reached), reached);

    const Node factor = clip(kSafety * pow(ratio, -kErrorExponent), kMostShrinking, kMostGrowth);
    SolverState taken{time, now.y + step.change, length * factor, now.steps_tried + 1, step};
    SolverState refused = now;
    refused.next_size = length * where(ratio > 1, factor, kMostShrinking);
    refused.steps_tried = taken.steps_tried;
    Nodes next = taken.nodes();
    const Nodes otherwise = refused.nodes();
    for (size_t index = 0; index < next.size(); ++index)
      next[index] = where(is_taken, next[index], otherwise[index]);
    return next;
  }

  Origin origin_;
  OdeOptions options_;
  OdeFunction slope_;
  std::string overflow_;
  Node first_time_;
  Node last_time_;
  Node direction_;
  Node times_;
};

void check_ode_arguments(const Node& y0, const OdeOptions& options) {
  if (y0.dtype() != DType::f32 && y0.dtype() != DType::f64)
    fail("y0 must be f32 or f64, not {}; use cast", y0.dtype());
  const auto is_tolerance = [](double value) { return std::isfinite(value) && value >= 0; };
  if (!is_tolerance(options.rtol) || !is_tolerance(options.atol) ||
      options.rtol + options.atol == 0) {
    fail("rtol and atol cannot be {} and {}: both must be at least 0, and one above it",
         options.rtol, options.atol);
  }
  if (options.max_steps < 1) fail("max_steps cannot be {}", options.max_steps);
}

Node as_times(const Node& times) {
  const Node vector = with_rank(times, 1, "the times", "(count)");
  return require_shape({cast(vector, DType::f64)}, [](const ShapeContext& context) {
    if (context.shape(0)[0] == 0) fail("there are no times, but the first says where y0 lies");
    return context.shape(0);
  });
}

Node fitted_slope(const Node& slope, const Nodes& y_and_t) {
  const Node& y = y_and_t[0];
  if (slope.dtype() != y.dtype())
    fail("the slope is {}, but y is {}; use cast", slope.dtype(), y.dtype());
  return shaped_as(slope, y, "the slope");
}

}  // namespace

Node odeint(const OdeFunction& slope, const Operand& y0, const Node& times,
            const OdeOptions& options) {
  const Origin origin{"odeint", y0.location};
  const Node any_time = on_behalf_of(origin, [&] {
    if (!slope) fail("the function is empty");
    check_ode_arguments(y0, options);
    return full({}, 0, y0.dtype());
  });
  const auto of_both = [&](const Nodes& y_and_t) { return slope(y_and_t[0], y_and_t[1]); };
  const TracedFunction traced(origin, of_both, {y0, any_time}, fitted_slope);
  return on_behalf_of(
      origin, [&] { return OdeSolver(origin, traced, as_times(times), options).path_from(y0); });
}

}  // namespace weft
