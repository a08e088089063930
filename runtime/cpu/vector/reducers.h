// What each Reducer computes. A reducer sees a group: one output per vector lane, and a way to fold
// the inputs of each. It returns a state that can be merged with that of other inputs.
#pragma once

#include <weft/runtime/cpu/vector/reduce_groups.h>
#include <weft/runtime/cpu/vector/vector_math.h>

#include <array>
#include <limits>

namespace weft::detail::cpu::WEFT_LEVEL::reducers {

template <class T>
constexpr T kHighest = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                            : std::numeric_limits<T>::max();
template <class T>
constexpr T kLowest = std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity()
                                                           : std::numeric_limits<T>::lowest();

template <class T>
struct Add {
  static constexpr T kIdentity = 0;
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a + b; }
};

template <class T>
struct Multiply {
  static constexpr T kIdentity = 1;
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a * b; }
};

/// One instruction, but it may drop a NaN.
template <class T>
struct Larger {
  static constexpr T kIdentity = kLowest<T>;
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a > b ? a : b; }
};

/// `chosen`, or NaN where `a` is. A comparison's mask of all ones is itself a NaN.
template <class V>
V keep_nan(V a, V chosen) {
  if constexpr (std::is_floating_point_v<Lane<V>>) {
    return reinterpret_cast<V>(reinterpret_cast<decltype(a != a)>(chosen) | (a != a));
  }
  return chosen;
}

template <class T>
struct Max {
  static constexpr T kIdentity = kLowest<T>;
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return keep_nan(b, b > a ? b : a); }
};

template <class T>
struct Min {
  static constexpr T kIdentity = kHighest<T>;
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return keep_nan(b, b < a ? b : a); }
};

constexpr auto kAsItIs = [](auto x) { return x; };

template <class T, template <class> class Operation>
struct Plain {
  using Element = T;
  using State = std::array<Vec<T>, 1>;

  template <class Group>
  static State fold(const Group& group) {
    return {group.fold(Operation<T>{}, kAsItIs)};
  }
  static State merge(const State& a, const State& b, double /*count_a*/, double /*count_b*/) {
    return {Operation<T>::combine(a[0], b[0])};
  }
  static Vec<T> finish(const State& state, double /*count*/) { return state[0]; }
};

/// Of `transform(x, parameters...)` over each output's inputs.
template <class T, class Group, class Transform, class... Parameters>
Vec<T> sum_of_squares(const Group& group, Transform transform, Parameters... parameters) {
  const auto squared = [transform](Vec<T> x, Parameters... own) {
    const Vec<T> term = transform(x, own...);
    return term * term;
  };
  return group.fold(Add<T>{}, squared, parameters...);
}

/// A column has only a few inputs at a time, so one chain of multiply-adds serves.
template <class T, class Input, class Transform, class... Parameters>
Vec<T> sum_of_squares(const ColumnGroup<T, Input>& group, Transform transform,
                      Parameters... parameters) {
  Vec<T> sum{};
  for (int64_t i = 0; i < group.count; ++i) {
    const Vec<T> term = transform(group.input(i), parameters...);
    sum = multiply_add(term, term, sum);
  }
  return sum;
}

template <class T>
struct Squares {
  using Element = T;
  using V = Vec<T>;
  using State = std::array<V, 1>;

  template <class Group>
  static State fold(const Group& group) {
    return {sum_of_squares<T>(group, kAsItIs)};
  }
  static State merge(const State& a, const State& b, double /*count_a*/, double /*count_b*/) {
    return {a[0] + b[0]};
  }
};

/// Two passes over each tile, and Chan's formula between tiles. The mean is kept as an offset from
/// one of the inputs, so that it stays exact for values that lie close together far from 0.
template <class T>
struct SquaredDeviations {
  using Element = T;
  using V = Vec<T>;
  using State = std::array<V, 3>;  // Pivot, mean - pivot, the sum of squared deviations.

  template <class Group>
  static State fold(const Group& group) {
    const V pivot = group.first();
    const auto shifted = [](V x, V origin) { return x - origin; };
    const auto deviation = [](V x, V origin, V mean) { return x - origin - mean; };
    const V offset = group.fold(Add<T>{}, shifted, pivot) * (T{1} / static_cast<T>(group.count));
    return {pivot, offset, sum_of_squares<T>(group, deviation, pivot, offset)};
  }
  static State merge(const State& a, const State& b, double count_a, double count_b) {
    const double share = count_b / (count_a + count_b);
    const V delta = (b[0] - a[0]) + (b[1] - a[1]);
    const V weighted = delta * static_cast<T>(count_a * share);
    return {a[0], multiply_add(delta, splat(static_cast<T>(share)), a[1]),
            multiply_add(delta, weighted, a[2] + b[2])};
  }
};

template <class T>
struct LogSumExp {
  using Element = T;
  using V = Vec<T>;
  using State = std::array<V, 2>;  // The maximum, and the sum of exp(x - maximum).

  // Finite, so that no exponent is inf - inf; each is then at most 0, but for inf itself.
  static V shift_for(V max) {
    constexpr T kLargest = std::numeric_limits<T>::max();
    return max > kLargest ? splat(kLargest) : max < -kLargest ? splat(-kLargest) : max;
  }

  template <class Group>
  static State fold(const Group& group) {
    const V max = group.fold(Larger<T>{}, kAsItIs);
    const auto term = [](V x, V shift) { return math::exp_of_nonpositive(x - shift); };
    const V sum = group.fold(Add<T>{}, term, shift_for(max));
    bool saw_infinity = false;
    for (int lane = 0; lane < kLanes<T>; ++lane) saw_infinity |= max[lane] == kHighest<T>;
    if (!saw_infinity) return {max, sum};
    // The result there is inf, or NaN if any input is, which only a careful maximum tells.
    const V careful = group.fold(Max<T>{}, kAsItIs);
    return {max, max == kHighest<T> ? keep_nan(careful, splat(T{1})) : sum};
  }
  static State merge(const State& a, const State& b, double /*count_a*/, double /*count_b*/) {
    const V max = Larger<T>::combine(a[0], b[0]);
    const auto rescaled = [&](const State& part) {
      return part[0] == max ? part[1] : part[1] * math::exp_of_nonpositive(part[0] - max);
    };
    return {max, rescaled(a) + rescaled(b)};
  }
  static V finish(const State& state, double /*count*/) { return state[0] + math::log(state[1]); }
};

}  // namespace weft::detail::cpu::WEFT_LEVEL::reducers
