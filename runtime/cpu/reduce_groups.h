// The two ways in which the inputs of one vector of outputs lie in a tile. `fold` combines
// `transform(x, parameters...)` over each output's inputs, where each parameter has one lane per
// output. Several accumulators hide the latency of the operation and keep rounding errors small.
#pragma once

#include <weft/runtime/cpu/simd.h>

namespace weft::detail::cpu {

template <class V>
V even_lanes(V a, V b) {
  return shuffle<[](int lane) { return 2 * lane; }>(a, b);
}

template <class V>
V odd_lanes(V a, V b) {
  return shuffle<[](int lane) { return 2 * lane + 1; }>(a, b);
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
  const T* data;
  int64_t stride;
  int64_t rows;
  int64_t count;

  Vec<T> first() const {
    Vec<T> firsts{};
    for (int64_t row = 0; row < rows; ++row) firsts[row] = data[row * stride];
    return firsts;
  }

  template <class Operation, class Transform, class... Parameters>
  Vec<T> fold(Operation /*operation*/, Transform transform, Parameters... parameters) const {
    constexpr int kWidth = kLanes<T>;
    const Vec<T> identity = splat(Operation::kIdentity);
    Vec<T> lane_numbers;
    for (int lane = 0; lane < kWidth; ++lane) lane_numbers[lane] = static_cast<T>(lane);
    // The last vector ends with the row, and its lanes that overlap the one before do not count.
    const auto is_new = lane_numbers >= static_cast<T>(kWidth - count % kWidth);

    Vec<T> totals[kWidth];
    for (int64_t row = 0; row < rows; ++row) {
      const T* from = data + row * stride;
      totals[row] = [&](const auto... own) {
        const Vec<T> total = fold_terms<Operation>(
            count / kWidth, [&](int64_t i) { return transform(load(from + i * kWidth), own...); });
        if (count % kWidth == 0) return total;
        const Vec<T> last = transform(load(from + count - kWidth), own...);
        return Operation::combine(total, is_new ? last : identity);
      }(splat<T>(parameters[row])...);
    }
    for (int64_t row = rows; row < kWidth; ++row) totals[row] = identity;
    // Each round halves both the number of vectors and the lanes that each row has in them.
    for (int vectors = kWidth / 2; vectors > 0; vectors /= 2) {
      for (int i = 0; i < vectors; ++i) {
        const Vec<T> a = totals[2 * i];
        const Vec<T> b = totals[2 * i + 1];
        totals[i] = Operation::combine(even_lanes(a, b), odd_lanes(a, b));
      }
    }
    return totals[0];
  }
};

}  // namespace weft::detail::cpu
