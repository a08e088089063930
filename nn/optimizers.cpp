#include <weft/graph/format.h>
#include <weft/nn/optimizers.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/sparse_update.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>

#include <cmath>
#include <limits>

namespace weft {
namespace {

double within(const char* option, double value, double end = INFINITY) {
  if (!(value >= 0 && value < end)) detail::fail("{} is {}, outside [0, {})", option, value, end);
  return value;
}

double decay_for(const PerVariable& decay, const Node& variable) {
  if (!decay.of) detail::fail("weight_decay is an empty function, or the optimizer was moved from");
  return within("weight_decay", decay.of(variable));
}

Node plus_decay(const Node& gradient, double decay, const Node& weight) {
  return decay == 0 ? gradient : gradient + decay * weight;
}

auto moving_average(double keep, const Node& value) {
  return [keep, value](const Node& average) { return keep * average + (1 - keep) * value; };
}

// The share comes first, since the square may overflow where its share does not.
Node plus_square(const Node& kept, double share, const Node& gradient) {
  return share * gradient * gradient + kept;
}

double largest_of(const Node& x) {
  return x.dtype() == DType::f64 ? std::numeric_limits<double>::max()
                                 : std::numeric_limits<float>::max();
}

// A gradient counts as at most the largest of which this share of the square fits. The last term
// is NaN at infinity, so that such a gradient still shows.
Node squarable(const Node& gradient, double share) {
  const double limit = std::sqrt(largest_of(gradient)) / std::sqrt(share);
  return clip(gradient, -limit, limit) + 0 * gradient;
}

// An infinite sum of squares would never decay, and would hold its weight still for good.
Node kept_finite(const Node& squares) { return minimum(squares, largest_of(squares)); }

auto with_momentum(double momentum, const Node& value) {
  return [momentum, value](const Node& velocity) { return momentum * velocity + value; };
}

}  // namespace

Sgd::Sgd(SgdOptions options)
    : Optimizer(options.name, options.learning_rate), options_(std::move(options)) {
  within("momentum", options_.momentum);
  if (options_.nesterov && options_.momentum == 0) detail::fail("nesterov needs a momentum");
}

Node Sgd::new_weight(Step& step) const {
  const double decay = decay_for(options_.weight_decay, step.variable());
  Node change = plus_decay(step.gradient(), decay, step.weight());
  if (options_.momentum != 0) {
    const auto accelerate = with_momentum(options_.momentum, change);
    change = step.advance("momentum_buffer", accelerate);
    if (options_.nesterov) change = accelerate(change);
  }
  return detail::subtract_scaled(step.variable(), step.narrow(step.rate()), change);
}

AdaGrad::AdaGrad(AdaGradOptions options)
    : Optimizer(options.name, options.learning_rate), options_(std::move(options)) {
  within("eps", options_.eps);
  within("initial_accumulator", options_.initial_accumulator);
}

Node AdaGrad::new_weight(Step& step) const {
  const double decay = decay_for(options_.weight_decay, step.variable());
  const Node gradient = squarable(plus_decay(step.gradient(), decay, step.weight()), 1);
  const auto next_sum = [&](const Node& old) { return kept_finite(old + square(gradient)); };
  const Node sum = step.advance("sum", next_sum, options_.initial_accumulator);
  return step.weight() - step.narrow(step.rate()) * gradient / (sqrt(sum) + options_.eps);
}

RmsProp::RmsProp(RmsPropOptions options)
    : Optimizer(options.name, options.learning_rate), options_(std::move(options)) {
  within("alpha", options_.alpha, 1);
  within("eps", options_.eps);
  within("momentum", options_.momentum);
}

Node RmsProp::new_weight(Step& step) const {
  const double decay = decay_for(options_.weight_decay, step.variable());
  const double share = 1 - options_.alpha;
  // Centering squares the mean, which can be as large as the whole gradient.
  const Node gradient =
      squarable(plus_decay(step.gradient(), decay, step.weight()), options_.centered ? 1 : share);
  Node variance = step.advance("square_avg", [&](const Node& old) {
    return kept_finite(plus_square(options_.alpha * old, share, gradient));
  });
  if (options_.centered) {
    // Rounding can take the difference below 0 once the gradient has long been constant.
    const Node mean = step.advance("grad_avg", moving_average(options_.alpha, gradient));
    variance = maximum(variance - square(mean), 0);
  }
  Node change = gradient / (sqrt(variance) + options_.eps);
  if (options_.momentum != 0) {
    change = step.advance("momentum_buffer", with_momentum(options_.momentum, change));
  }
  return step.weight() - step.narrow(step.rate()) * change;
}

detail::AdamFamily::AdamFamily(AdamOptions options)
    : Optimizer(options.name, options.learning_rate), options_(std::move(options)) {
  within("beta1", options_.beta1, 1);
  within("beta2", options_.beta2, 1);
  within("eps", options_.eps);
}

// The bias corrections move into two scalars, which leaves one division for each element.
Node detail::AdamFamily::direction(Step& step, const Node& gradient, const Node& scale) const {
  const Node limited = squarable(gradient, 1 - options_.beta2);
  const Node first = step.advance("exp_avg", moving_average(options_.beta1, limited));
  Node second = step.advance("exp_avg_sq", [&](const Node& old) {
    return kept_finite(plus_square(options_.beta2 * old, 1 - options_.beta2, limited));
  });
  if (options_.amsgrad) {
    second = step.advance("max_exp_avg_sq", [&](const Node& old) { return maximum(old, second); });
  }
  const Node first_share = 1 - pow(options_.beta1, step.number());
  const Node second_share = sqrt(1 - pow(options_.beta2, step.number()));
  return step.narrow(scale * second_share / first_share) * first /
         (sqrt(second) + step.narrow(options_.eps * second_share));
}

double detail::AdamFamily::decay_of(const Step& step) const {
  return decay_for(options_.weight_decay, step.variable());
}

Node Adam::new_weight(Step& step) const {
  const Node gradient = plus_decay(step.gradient(), decay_of(step), step.weight());
  return step.weight() - direction(step, gradient, step.rate());
}

AdamW::AdamW(const AdamWOptions& options)
    : AdamFamily({options.learning_rate, options.beta1, options.beta2, options.eps,
                  options.weight_decay, options.amsgrad, options.name}) {}

Node AdamW::new_weight(Step& step) const {
  return step.weight() * step.narrow(1 - step.rate() * decay_of(step)) -
         direction(step, step.gradient(), step.rate());
}

Lamb::Lamb(const LambOptions& options)
    : AdamFamily({options.learning_rate, options.beta1, options.beta2, options.eps,
                  options.weight_decay, false, options.name}) {}

Node Lamb::new_weight(Step& step) const {
  const Node change = plus_decay(direction(step, step.gradient(), ones_like(step.rate())),
                                 decay_of(step), step.weight());
  const Node weight_norm = reduce_norm(step.weight());
  const Node change_norm = reduce_norm(change);
  const Node trust = where(weight_norm > 0 && change_norm > 0, weight_norm / change_norm, 1);
  return step.weight() - step.narrow(step.rate()) * trust * change;
}

}  // namespace weft
