#include <weft/ops/detail/interval_arithmetic.h>

#include <algorithm>

namespace weft::detail::interval {
namespace {

__extension__ using Wide = __int128;

// No size gets this far, so beyond it a bound is as good as none.
constexpr Wide kFar = Wide{1} << 60;

// For a function that is monotonic in each operand.
template <class Function>
Interval over_corners(Interval a, Interval b, const Function& function) {
  const auto [low, high] = std::minmax({function(a.min, b.min), function(a.min, b.max),
                                        function(a.max, b.min), function(a.max, b.max)});
  Interval result;
  if (low > -kFar && low < kFar) result.min = static_cast<int64_t>(low);
  if (high > -kFar && high < kFar) result.max = static_cast<int64_t>(high);
  return result;
}

Wide floor_divide(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

}  // namespace

Interval add(Interval a, Interval b) {
  return over_corners(a, b, [](Wide x, Wide y) { return x + y; });
}

Interval subtract(Interval a, Interval b) {
  return over_corners(a, b, [](Wide x, Wide y) { return x - y; });
}

Interval multiply(Interval a, Interval b) {
  return over_corners(a, b, [](Wide x, Wide y) { return x * y; });
}

Interval divide(Interval a, Interval b) {
  if (b.contains(0)) return {};
  Interval result = over_corners(a, b, floor_divide);
  if (a.max == Interval{}.max && b.min > 0) result.max = a.max;
  return result;
}

Interval remainder(Interval a, Interval b) {
  if (b.min <= 0) return {};
  if (!a.is_fixed() || !b.is_fixed()) return {0, b.max - 1};
  return over_corners(a, b, [](Wide x, Wide y) { return x - floor_divide(x, y) * y; });
}

Interval minimum(Interval a, Interval b) {
  return {std::min(a.min, b.min), std::min(a.max, b.max)};
}
Interval maximum(Interval a, Interval b) {
  return {std::max(a.min, b.min), std::max(a.max, b.max)};
}

}  // namespace weft::detail::interval
