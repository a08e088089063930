#include <weft/graph/format.h>
#include <weft/nn/schedules.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <cmath>
#include <numbers>

namespace weft::schedule {

using detail::call;
using detail::fail;

namespace {

void require_factor(const char* name, double value) {
  if (!std::isfinite(value) || value < 0) fail("{} cannot be {}", name, value);
}

// So that a user may also pass an integer counter, to look at the rate.
template <class Formula>
Schedule in_f64(Formula formula) {
  return [formula](const Node& taken) { return formula(cast(taken, DType::f64)); };
}

}  // namespace

Schedule constant(double rate, SourceLocation location) {
  return call("schedule::constant", location, [&] {
    require_factor("the rate", rate);
    return in_f64([rate](const Node& taken) { return full_like(taken, rate); });
  });
}

Schedule step(double rate, int64_t step_size, double gamma, SourceLocation location) {
  return call("schedule::step", location, [&] {
    require_factor("the rate", rate);
    require_factor("gamma", gamma);
    if (step_size < 1) fail("step_size must be at least 1, not {}", step_size);
    return in_f64([=](const Node& taken) { return rate * pow(gamma, floor(taken / step_size)); });
  });
}

Schedule exponential(double rate, double gamma, SourceLocation location) {
  return call("schedule::exponential", location, [&] { return step(rate, 1, gamma); });
}

Schedule warmup_cosine(double peak_rate, int64_t warmup_steps, int64_t total_steps,
                       const WarmupCosineOptions& options, SourceLocation location) {
  return call("schedule::warmup_cosine", location, [&] {
    const double first = options.initial_rate;
    const double last = options.final_rate;
    require_factor("peak_rate", peak_rate);
    require_factor("initial_rate", first);
    require_factor("final_rate", last);
    if (warmup_steps < 0 || warmup_steps >= total_steps) {
      fail("warmup_steps is {}, but must be at least 0 and less than total_steps, {}", warmup_steps,
           total_steps);
    }
    return in_f64([=](const Node& taken) {
      const Node rising = first + (peak_rate - first) * taken / warmup_steps;
      const Node done = minimum((taken - warmup_steps) / (total_steps - warmup_steps), 1);
      const Node falling = last + (peak_rate - last) * 0.5 * (1 + cos(std::numbers::pi * done));
      return where(taken < warmup_steps, rising, falling);
    });
  });
}

}  // namespace weft::schedule
