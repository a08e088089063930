// The two ways in which the inputs of one vector of outputs lie in a tile. `fold` combines
// `transform(x, parameters...)` over each output's inputs, where each parameter has one lane per
// output. Several accumulators hide the latency of the operation and keep rounding errors small.
#pragma once

#include <weft/runtime/cpu/vector/simd.h>

// Inlines all that a loop calls. With a sanitizer's checks in them, such loops take minutes to
// compile.
#ifdef WEFT_IS_SANITIZED
#define WEFT_FLATTEN
#else
#define WEFT_FLATTEN gnu::flatten
#endif

namespace weft::detail::cpu::WEFT_LEVEL {

/// The lanes in 16 bytes. Shuffles that stay within such blocks are the cheap ones.
template <class T>
constexpr int kBlockLanes = 16 / sizeof(T);

/// In each span of lanes, the even or the odd units of `a`, and then those of `b`.
template <int Unit, int Span, int Odd, class V>
V alternate(V a, V b) {
  return shuffle<[](int lane) {
    const int within = lane % (Span / 2);
    const int source = lane % Span < Span / 2 ? 0 : kLanes<Lane<V>>;
    return source + lane / Span * Span + (within / Unit * 2 + Odd) * Unit + within % Unit;
  }>(a, b);
}

/// Combines the units of each span of `count` vectors, whose results share fewer vectors. Returns
/// their number.
template <class Operation, int Unit, int Span, class V>
int fold_lanes(V* vectors, int count) {
  if constexpr (Span > Unit) {
#pragma GCC unroll 2
    for (int units = Span / Unit; units > 1; units /= 2) {
      count /= 2;
#pragma GCC unroll 8
      for (int i = 0; i < count; ++i) {
        const V a = vectors[2 * i];
        const V b = vectors[2 * i + 1];
        vectors[i] =
            Operation::combine(alternate<Unit, Span, 0>(a, b), alternate<Unit, Span, 1>(a, b));
      }
    }
  }
  return count;
}

/// Lane i of the result combines the lanes of vector i, of as many as there are lanes. Each round
/// halves both the number of vectors and the lanes that each has in them.
template <class Operation, class V>
V fold_each(V* vectors) {
  using T = Lane<V>;
  const int left = fold_lanes<Operation, 1, kBlockLanes<T>>(vectors, kLanes<T>);
  fold_lanes<Operation, kBlockLanes<T>, kLanes<T>>(vectors, left);
  return vectors[0];
}

// Combines `term(0)` to `term(count - 1)`, where count > 0.
template <class Operation, class Term>
auto fold_terms(int64_t count, const Term& term) {
  auto a = term(0);
  int64_t next = 1;
  if (count >= 4) {
    auto b = term(1);
    auto c = term(2);
    auto d = term(3);
    for (next = 4; next + 4 <= count; next += 4) {
      a = Operation::combine(a, term(next));
      b = Operation::combine(b, term(next + 1));
      c = Operation::combine(c, term(next + 2));
      d = Operation::combine(d, term(next + 3));
    }
    a = Operation::combine(Operation::combine(a, b), Operation::combine(c, d));
  }
  for (; next < count; ++next) a = Operation::combine(a, term(next));
  return a;
}

// Folds four rows of `count` elements side by side, because one core reaches the memory's speed
// only on several streams at once. Each is summed in blocks.
template <class Operation, class V, class Term>
void fold_streams(V* totals, int64_t count, Term first, Term second, Term third, Term fourth) {
  constexpr int64_t kBlock = 64 * kLanes<Lane<V>>;
  const V identity = splat(Operation::kIdentity);
  for (int i = 0; i < 4; ++i) totals[i] = identity;
  for (int64_t col = 0; col < count;) {
    V block[4] = {identity, identity, identity, identity};
    for (const int64_t end = col + kBlock < count ? col + kBlock : count; col < end;
         col += kLanes<Lane<V>>) {
      block[0] = Operation::combine(block[0], first(col));
      block[1] = Operation::combine(block[1], second(col));
      block[2] = Operation::combine(block[2], third(col));
      block[3] = Operation::combine(block[3], fourth(col));
    }
    for (int i = 0; i < 4; ++i) totals[i] = Operation::combine(totals[i], block[i]);
  }
}

/// Neighbouring outputs have neighbouring inputs: input `i` of all lanes is one vector.
template <class T, class Input>
struct ColumnGroup {
  int64_t count;
  Input input;

  Vec<T> first() const { return input(0); }

  template <class Operation, class Transform, class... Parameters>
  Vec<T> fold(Operation /*operation*/, Transform transform, Parameters... parameters) const {
    return fold_terms<Operation>(count,
                                 [&](int64_t i) { return transform(input(i), parameters...); });
  }
};

template <class T, class Input>
ColumnGroup<T, Input> column_group(int64_t count, Input input) {
  return {count, input};
}

/// Each output's inputs are one contiguous row, at least a vector long.
template <class T>
struct RowGroup {
  static constexpr int kWidth = kLanes<T>;

  const T* data;
  int64_t stride;
  int64_t rows;
  int64_t count;

  static Vec<T> lane_numbers() {
    Vec<T> numbers{};
    for (int lane = 0; lane < kWidth; ++lane) numbers[lane] = static_cast<T>(lane);
    return numbers;
  }

  Vec<T> first() const { return gather(data, stride, rows); }

  template <class Operation, class Transform, class... Parameters>
  Vec<T> fold(Operation /*operation*/, Transform transform, Parameters... parameters) const {
    const Vec<T> identity = splat(Operation::kIdentity);
    const auto term_of = [&](int64_t row, int64_t start) {
      return [transform, from = data + row * stride + start, ahead = count,
              ... own = splat<T>(parameters[row])](int64_t col) {
        // A second pass reads from the cache, so meanwhile the memory can fetch what comes next.
        if (sizeof...(own) > 0) __builtin_prefetch(from + ahead + col, 0, 2);
        return transform(load(from + col), own...);
      };
    };
    const int64_t whole = count - count % kWidth;
    Vec<T> totals[kWidth];
    int64_t row = 0;
    for (; kWidth >= 4 && row + 4 <= rows; row += 4) {
      fold_streams<Operation>(totals + row, whole, term_of(row, 0), term_of(row + 1, 0),
                              term_of(row + 2, 0), term_of(row + 3, 0));
    }
    for (; row < rows; ++row) {
      const int64_t quarter = count / (4 * kWidth) * kWidth;
      Vec<T> parts[4];
      fold_streams<Operation>(parts, quarter, term_of(row, 0), term_of(row, quarter),
                              term_of(row, 2 * quarter), term_of(row, 3 * quarter));
      totals[row] = fold_terms<Operation>(4, [&](int64_t i) { return parts[i]; });
      for (int64_t col = 4 * quarter; col < whole; col += kWidth) {
        totals[row] = Operation::combine(totals[row], term_of(row, 0)(col));
      }
    }
    if (whole < count) {
      // The last vector ends with the row, and its lanes that overlap the one before do not count.
      const auto is_new = lane_numbers() >= static_cast<T>(kWidth - count % kWidth);
      for (row = 0; row < rows; ++row) {
        const Vec<T> last = term_of(row, 0)(count - kWidth);
        totals[row] = Operation::combine(totals[row], is_new ? last : identity);
      }
    }
    for (row = rows; row < kWidth; ++row) totals[row] = identity;
    const Vec<T> folded = fold_each<Operation>(totals);
    if (rows == kWidth) return folded;
    // Spare lanes repeat the first, so that they send no reducer down its careful path.
    return lane_numbers() < static_cast<T>(rows) ? folded : splat<T>(folded[0]);
  }
};

/// Another group, with the inputs of each output multiplied by a factor of its own.
template <class Group, class V>
struct ScaledGroup {
  const Group& group;
  V factor;
  int64_t count = group.count;

  V first() const { return group.first() * factor; }

  template <class Operation, class Transform, class... Parameters>
  V fold(Operation operation, Transform transform, Parameters... parameters) const {
    const auto scaled = [transform](V x, V own_factor, Parameters... own) {
      return transform(x * own_factor, own...);
    };
    return group.fold(operation, scaled, factor, parameters...);
  }
};

}  // namespace weft::detail::cpu::WEFT_LEVEL
