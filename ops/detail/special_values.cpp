#include <weft/ops/detail/special_values.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace weft::detail {
namespace {

using Extended = long double;

constexpr Extended kExtendedPi = std::numbers::pi_v<Extended>;
constexpr double kPole = std::numeric_limits<double>::infinity();
constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

// B2, B4, and so on.
constexpr std::array<Extended, 9> kBernoulli{1.0L / 6,   -1.0L / 30,     1.0L / 42,
                                             -1.0L / 30, 5.0L / 66,      -691.0L / 2730,
                                             7.0L / 6,   -3617.0L / 510, 43867.0L / 798};

Extended inverse_power(Extended base, int64_t exponent) {
  Extended power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return 1 / power;
}

// The sum of (x + k)^-s over k from 0, for x > 0 and s > 1. Its first terms are added up, and the
// others follow from the formula of Euler and Maclaurin.
Extended hurwitz_zeta(int64_t s, Extended x) {
  Extended sum = 0;
  for (; x < 2 * s + 16; x += 1) sum += inverse_power(x, s);
  Extended rest = 1.0L / (s - 1) + 0.5L / x;
  Extended factor = s / (2 * x * x);
  for (int64_t next = 2; const Extended bernoulli : kBernoulli) {
    rest += bernoulli * factor;
    factor *= (s + next - 1) * (s + next) / ((next + 1) * (next + 2) * x * x);
    next += 2;
  }
  return sum + rest * inverse_power(x, s - 1);
}

// The same for a negative x that is not whole, from the sum over all k, which has the period 1.
Extended reflected_zeta(int64_t s, Extended x) {
  const Extended parity = s % 2 == 0 ? 1 : -1;
  const Extended offset = x - std::round(x);
  const Extended distance = std::abs(offset);
  const Extended periodic = hurwitz_zeta(s, distance) + parity * hurwitz_zeta(s, 1 - distance);
  return (offset < 0 ? parity : 1) * periodic - parity * hurwitz_zeta(s, 1 - x);
}

Extended digamma_above_zero(Extended x) {
  // Beside its root a sum would cancel, so that is taken in two parts and has a Taylor series.
  const Extended from_root = (x - 0x1.762d86356be3fp0L) - 9.549995429965697e-17L;
  if (std::abs(from_root) < 0.01L) {
    Extended sum = 0;
    for (int64_t order = 9; order >= 1; --order)
      sum = hurwitz_zeta(order + 1, x - from_root) - from_root * sum;
    return from_root * sum;
  }
  Extended sum = 0;
  for (; x < 16; x += 1) sum -= 1 / x;
  Extended power = 1;
  for (int64_t exponent = 2; const Extended bernoulli : kBernoulli) {
    power /= x * x;
    sum -= bernoulli * power / exponent;
    exponent += 2;
  }
  return sum - 0.5L / x + std::log(x);
}

double digamma_at(double x) {
  if (x > 0) return static_cast<double>(digamma_above_zero(x));
  if (x == 0) return std::copysign(kPole, -x);
  if (x == std::floor(x)) return kUndefined;
  const Extended offset = x - std::round(x);
  const Extended cotangent = std::abs(offset) == 0.5L ? 0 : 1 / std::tan(kExtendedPi * offset);
  return static_cast<double>(digamma_above_zero(1.0L - x) - kExtendedPi * cotangent);
}

}  // namespace

double polygamma_at(int64_t order, double x) {
  if (std::isnan(x) || x == -kPole) return kUndefined;
  if (order == 0) return digamma_at(x);
  Extended factor = -1;
  for (int64_t k = 1; k <= order; ++k) factor *= -k;
  if (x > 0) return static_cast<double>(factor * hurwitz_zeta(order + 1, x));
  if (x == std::floor(x)) return factor > 0 ? kPole : -kPole;
  return static_cast<double>(factor * reflected_zeta(order + 1, x));
}

// Halley's method, from Winitzki's estimate, which has three digits.
double erfinv_at(double y) {
  const Extended goal = std::abs(y);
  if (!(goal < 1)) return goal == 1 ? std::copysign(kPole, y) : kUndefined;
  constexpr Extended kShape = 0.147L;
  const Extended logarithm = std::log1p(-goal) + std::log1p(goal);
  const Extended middle = 2 / (kExtendedPi * kShape) + logarithm / 2;
  Extended x = std::sqrt(std::abs(std::sqrt(middle * middle - logarithm / kShape) - middle));
  if (goal < 1e-4L) x = goal;
  for (int round = 0; round < 3; ++round) {
    const Extended excess = goal < 0.5L ? std::erf(x) - goal : (1 - goal) - std::erfc(x);
    const Extended step = excess * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi_v<Extended>);
    x -= step / (1 + x * step);
  }
  return std::copysign(static_cast<double>(x), y);
}

}  // namespace weft::detail
