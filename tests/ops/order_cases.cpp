// Ops that sort, pick and resample.
#include <numeric>

#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Array;
using reference::Index;

// The positions along `axis`, at the other coordinates of `at`, from the least element up.
Index rising_order(const Array& x, Index at, size_t axis) {
  Values line;
  for (at[axis] = 0; at[axis] < x.dims[axis]; ++at[axis]) line.push_back(x(at));
  Index order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t position) { return line[position]; });
  return order;
}

double ranked(const Array& x, Index at, size_t axis, int64_t rank) {
  at[axis] = rising_order(x, at, axis)[rank];
  return x(at);
}

// Of the last axis, with a kernel that gives each distance its weight.
double resampled(const Array& x, int64_t row, double position, double (*kernel)(double)) {
  double sum = 0;
  for (int64_t at = -2; at < x.dims[1] + 2; ++at) {
    const double value = x({row, std::clamp<int64_t>(at, 0, x.dims[1] - 1)});
    sum += value * kernel(std::abs(position - static_cast<double>(at)));
  }
  return sum;
}

double tent(double d) { return std::max(1 - d, 0.0); }

double keys_cubic(double d) {
  if (d <= 1) return 1.25 * d * d * d - 2.25 * d * d + 1;
  return d < 2 ? -0.75 * d * d * d + 3.75 * d * d - 6 * d + 3 : 0;
}

double window_mean(const Array& x, const Index& at, const Index& counts) {
  const auto covers = [&](size_t axis, int64_t index) {
    return (index + 1) * counts[axis] > at[axis] * x.dims[axis] &&
           index * counts[axis] < (at[axis] + 1) * x.dims[axis];
  };
  Values window;
  reference::for_each_index(x.dims, [&](const Index& i) {
    if (covers(0, i[0]) && covers(1, i[1]) && covers(2, i[2])) window.push_back(x(i));
  });
  return reference::mean(window);
}

double turned(const Array& x, const Index& i, double position, bool interleaved) {
  const int64_t pair = interleaved ? i[2] / 2 : i[2] % 2;
  const double first = x({i[0], i[1], interleaved ? 2 * pair : pair});
  const double second = x({i[0], i[1], interleaved ? 2 * pair + 1 : pair + 2});
  const double angle = position * (pair == 0 ? 1 : 0.1);
  const bool is_first = interleaved ? i[2] % 2 == 0 : i[2] < 2;
  return is_first ? first * std::cos(angle) - second * std::sin(angle)
                  : first * std::sin(angle) + second * std::cos(angle);
}

double group_normalised(const reference::Arrays& x, const Index& i) {
  Values group;
  reference::for_each_index({2, 3}, [&](const Index& at) {
    group.push_back(x[0]({i[0], i[1] / 2 * 2 + at[0], at[1]}));
  });
  const double y =
      (x[0](i) - reference::mean(group)) / std::sqrt(reference::variance(group) + 1e-5);
  return y * x[1]({i[1]}) + x[2]({i[1]});
}

}  // namespace

OpCases order_cases() {
  const Index matrix{3, 4};
  const Index cube{2, 3, 4};
  const auto scaled = [](int64_t index, double from, double to) {
    return (static_cast<double>(index) + 0.5) * from / to - 0.5;
  };
  return {
      {"sort", {{matrix}}, BUILD(sort(x[0], 0)), AT_INDEX(matrix, ranked(x[0], i, 0, i[0]))},
      {"argsort",
       {integers(matrix, 0, 3)},
       BUILD(argsort(x[0])),
       AT_INDEX(matrix, rising_order(x[0], i, 1)[i[1]])},
      {"topk",
       {{matrix}},
       BUILD(topk(x[0], 2).values),
       AT_INDEX(Index({3, 2}), ranked(x[0], i, 1, 3 - i[1]))},
      {"searchsorted",
       {integers({6}, 0, 5), integers(matrix, -1, 6)},
       BUILD(searchsorted(sort(x[0]), x[1])),
       AT_INDEX(matrix,
                std::ranges::count_if(x[0].values, [&](double entry) { return entry < x[1](i); }))},
      {"select",
       {{cube}},
       BUILD(select(x[0], 1, -1)),
       AT_INDEX(Index({2, 4}), x[0]({i[0], 2, i[1]}))},
      {"select_by_node",
       {{matrix}, integers({}, 0, 3)},
       BUILD(select(x[0], 0, x[1])),
       AT_INDEX(Index({4}), x[0]({static_cast<int64_t>(x[1].values[0]), i[0]}))},
      {"eye",
       {{{3, 3}}},
       BUILD(x[0] * eye(dim(x[0], 0), x[0].dtype())),
       AT_INDEX(Index({3, 3}), i[0] == i[1] ? x[0](i) : 0)},
      {"diagonal",
       {{cube}},
       BUILD(diagonal(x[0], 2)),
       AT_INDEX(Index({2, 2}), x[0]({i[0], i[1], i[1] + 2}))},
      {"roll",
       {{matrix}},
       BUILD(roll(x[0], -5, 1)),
       AT_INDEX(matrix, x[0]({i[0], (i[1] + 1) % 4}))},
      {"interpolate_nearest",
       {{matrix}},
       BUILD(interpolate(x[0], {5, 3})),
       AT_INDEX(Index({5, 3}), x[0]({i[0] * 3 / 5, i[1] * 4 / 3}))},
      {"interpolate_linear",
       {{matrix}},
       BUILD(interpolate(x[0], {7}, {InterpolateMode::linear})),
       AT_INDEX(Index({3, 7}), resampled(x[0], i[0], scaled(i[1], 4, 7), tent))},
      {"interpolate_cubic",
       {{matrix}},
       BUILD(interpolate(x[0], {6}, {InterpolateMode::cubic, true})),
       AT_INDEX(Index({3, 6}), resampled(x[0], i[0], 0.6 * static_cast<double>(i[1]), keys_cubic))},
      {"adaptive_avg_pool2d",
       {{{2, 4, 5}}},
       BUILD(adaptive_avg_pool2d(x[0], {2, 3})),
       AT_INDEX(Index({2, 2, 3}), window_mean(x[0], i, {2, 2, 3}))},
      {"rope",
       {{cube}},
       BUILD(rope(x[0], {.base = 100})),
       AT_INDEX(cube, turned(x[0], i, i[1], false))},
      {"rope_interleaved",
       {{cube}, integers({2, 3}, 0, 50)},
       BUILD(rope(x[0], {100, true, x[1]})),
       AT_INDEX(cube, turned(x[0], i, x[1]({i[0], i[1]}), true))},
      {"group_norm",
       {{{2, 4, 3}}, {{4}}, {{4}}},
       BUILD(group_norm(x[0], 2, x[1], x[2])),
       AT_INDEX(Index({2, 4, 3}), group_normalised(x, i))},
  };
}

}  // namespace weft
