// Reducers whose partial results could leave the range of their dtype although the result fits.
// Each tries plain arithmetic first, and takes a careful path where that result shows the need.
// No lane's result depends on another lane, since the spare ones hold whatever was there before.
#pragma once

#include <weft/runtime/cpu/vector/float_parts.h>
#include <weft/runtime/cpu/vector/reduce_groups.h>
#include <weft/runtime/cpu/vector/reducers.h>

namespace weft::detail::cpu::WEFT_LEVEL::reducers {

/// `plain` in the lanes where the condition holds, and `careful` in the others.
template <class Mask, class State>
State lane_by_lane(Mask condition, State plain, const State& careful) {
  for (size_t i = 0; i < plain.size(); ++i) plain[i] = condition ? plain[i] : careful[i];
  return plain;
}

template <class T>
struct Mean {
  using Element = T;
  using V = Vec<T>;
  using State = std::array<V, 2>;  // The sum, and the sum times kShrink, which cannot overflow.

  static constexpr T kShrink = 0x1p-64;

  template <class Group>
  static State fold(const Group& group) {
    const V sum = group.fold(Add<T>{}, kAsItIs);
    if (const auto fits = math::is_finite(sum); any_lane(~fits)) [[unlikely]] {
      return {sum, fits ? sum * kShrink : shrunk_sum(group)};
    }
    return {sum, sum * kShrink};
  }
  static State merge(const State& a, const State& b, double /*count_a*/, double /*count_b*/) {
    return {a[0] + b[0], a[1] + b[1]};
  }
  static V finish(const State& state, double count) {
    const V mean = (math::is_finite(state[0]) ? state[0] : state[1]) / static_cast<T>(count);
    // Rounding must not take the mean of the largest floats beyond them.
    const V most = splat(std::numeric_limits<T>::max() * kShrink);
    const V within = mean > most ? most : mean < -most ? -most : mean;
    return math::is_finite(state[0]) | ~math::is_finite(mean) ? mean : within * (1 / kShrink);
  }

 private:
  template <class Group>
  [[gnu::noinline, WEFT_FLATTEN]] static V shrunk_sum(Group group) {
    return group.fold(Add<T>{}, [](V x) { return x * kShrink; });
  }
};

/// Subnormals are flushed, so a partial product that leaves the range never comes back into it.
template <class T>
struct Product {
  using Element = T;
  using V = Vec<T>;
  // A significand, its exponent, and what rounding took from an exponent too large to be exact.
  using State = std::array<V, 3>;

  template <class Group>
  static State fold(const Group& group) {
    const V product = group.fold(Multiply<T>{}, kAsItIs);
    const State state{math::significand(product), math::exponent(product), V{}};
    const auto fits = math::is_normal(product);
    return any_lane(~fits) ? lane_by_lane(fits, state, fold_in_parts(group)) : state;
  }
  static State merge(const State& a, const State& b, double /*count_a*/, double /*count_b*/) {
    const V product = a[0] * b[0];
    const V exponent = a[1] + b[1];
    const V from_b = exponent - a[1];
    const V lost = (a[1] - (exponent - from_b)) + (b[1] - from_b);
    return {math::significand(product), exponent, a[2] + b[2] + lost + math::exponent(product)};
  }
  static V finish(const State& state, double /*count*/) {
    V product = state[0];
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      product[lane] = math::ldexp<T>(product[lane], state[1][lane] + state[2][lane]);
    }
    return product;
  }

 private:
  struct MultiplySignificands {
    static constexpr T kIdentity = 1;
    static V combine(V a, V b) { return math::significand(a * b); }
  };

  // The product of the significands drops factors of 2 on its way, and logarithms count them.
  template <class Group>
  [[gnu::noinline, WEFT_FLATTEN]] static State fold_in_parts(Group group) {
    const V product = group.fold(MultiplySignificands{}, [](V x) { return math::significand(x); });
    if (!any_lane(math::is_normal(product))) return {product, V{}, V{}};
    const auto log_of_significand = [](V x) {
      return math::log(math::is_normal(x) ? math::magnitude(math::significand(x)) : splat(T{1}));
    };
    const V dropped = group.fold(Add<T>{}, log_of_significand) - log_of_significand(product);
    const V twos = math::with_libm(dropped * std::numbers::log2e_v<T>,
                                   [](T nearly_whole) { return std::round(nearly_whole); });
    return {product, group.fold(Add<T>{}, [](V x) { return math::exponent(x); }), twos};
  }
};

/// `Unguarded` is Squares or SquaredDeviations, whose state ends with a sum of squares. Outside the
/// safe range that plane holds minus the root of their mean, and work is done on scaled values.
template <class Unguarded>
struct GuardedSquares {
  using Element = typename Unguarded::Element;
  using T = Element;
  using V = Vec<T>;
  using State = typename Unguarded::State;
  static constexpr bool kCanFoldOnto = true;

  template <class Group>
  static State fold(const Group& group) {
    const State state = Unguarded::fold(group);
    if (const auto safe = is_safe(state.back()); any_lane(~safe)) [[unlikely]] {
      return lane_by_lane(safe, state, fold_scaled(group));
    }
    return state;
  }
  static State merge(const State& a, const State& b, double count_a, double count_b) {
    const State state = Unguarded::merge(a, b, count_a, count_b);
    const auto safe = is_safe(signed_as(signed_as(state.back(), a.back()), b.back()));
    if (any_lane(~safe)) [[unlikely]] {
      return lane_by_lane(safe, state, merge_scaled(a, b, count_a, count_b));
    }
    return state;
  }
  /// Merges the fold of `group` into `state` with one test in place of two. If that test fails,
  /// `state` means nothing. A safe sum shows that no part overflowed, and no underflow matters.
  template <class Group>
  static bool try_to_fold_onto(State& state, double count, const Group& group) {
    const V earlier = state.back();
    state =
        Unguarded::merge(state, Unguarded::fold(group), count, static_cast<double>(group.count));
    return !any_lane(is_unsafe(signed_as(state.back(), earlier)));
  }
  static V finish(const State& state, double /*count*/) { return state.back(); }
  /// The sum of squares itself, whether it fits or not.
  static V finish_as_sum(const State& state, double count) {
    return scaled(state, count, splat(T{1})).back();
  }

 private:
  using Limits = std::numeric_limits<T>;
  static constexpr bool kHasMean = std::tuple_size_v<State> > 1;
  // Beside a sum of this size, terms that underflowed do not matter.
  static constexpr T kLeastSafe = Limits::min() / Limits::epsilon() / Limits::epsilon();

  // As unsigned integers, positive floats keep their order, and all others lie above them.
  static auto is_unsafe(V sum) {
    using Bits = Vec<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
    const auto least = reinterpret_cast<Bits>(splat(kLeastSafe));
    return reinterpret_cast<Bits>(sum) - least >
           reinterpret_cast<Bits>(splat(Limits::max())) - least;
  }
  static auto is_safe(V sum) { return ~is_unsafe(sum); }

  // Negative, and so unsafe, if `part` is.
  static V signed_as(V sum, V part) {
    return reinterpret_cast<V>(math::bits_of(sum) | (math::bits_of(part) & math::bits_of(-V{})));
  }

  // The unguarded state of the inputs times `factor`.
  static State scaled(State state, double count, V factor) {
    for (V& plane : state) plane *= factor;
    V& last = state.back();
    last = last < 0 ? last * (last * static_cast<T>(count)) : last * factor;
    return state;
  }

  // The guarded state of the inputs times `unit`.
  static State unscaled(State state, double count, V unit) {
    if constexpr (kHasMean) {
      // The distance from the pivot to the mean might not fit, so the pivot moves there.
      const V mean = state[0] + state[1];
      state[1] = (state[1] - (mean - state[0])) * unit;
      state[0] = mean * unit;
    }
    const V sum = state.back() * unit * unit;
    const V root = math::sqrt(state.back() / static_cast<T>(count));
    const auto rounded_to_infinity = math::is_finite(root) & ~math::is_finite(root * unit);
    const V full_root = rounded_to_infinity ? splat(Limits::max()) : root * unit;
    state.back() = is_safe(sum) ? sum : V{} - full_root;
    return state;
  }

  static V largest_in(const State& state) {
    V largest = state.back() < 0 ? -state.back() : math::sqrt(state.back());
    if constexpr (kHasMean) {
      largest = Larger<T>::combine(largest, math::magnitude(state[0]));
      largest = Larger<T>::combine(largest, math::magnitude(state[1]));
    }
    return largest;
  }

  template <class Group>
  [[gnu::noinline, WEFT_FLATTEN]] static State fold_scaled(Group group) {
    const V largest = group.fold(Max<T>{}, [](V x) { return math::magnitude(x); });
    if (!any_lane(largest != 0)) return {};
    const V unit = math::unit_for(largest);
    const State state = Unguarded::fold(ScaledGroup<Group, V>{group, 1 / unit});
    return unscaled(state, static_cast<double>(group.count), unit);
  }

  [[gnu::noinline, WEFT_FLATTEN]] static State merge_scaled(State a, State b, double count_a,
                                                            double count_b) {
    const V unit = math::unit_for(Larger<T>::combine(largest_in(a), largest_in(b)));
    const State state = Unguarded::merge(scaled(a, count_a, 1 / unit), scaled(b, count_b, 1 / unit),
                                         count_a, count_b);
    return unscaled(state, count_a + count_b, unit);
  }
};

}  // namespace weft::detail::cpu::WEFT_LEVEL::reducers
