#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Array;
using reference::Index;

struct Geometry {
  Index stride;
  Index padding;
  Index dilation;
  int64_t groups = 1;

  // The input index that `tap` meets for the output index `at`, if it is not in the padding.
  std::optional<Index> source(Index at, const Index& tap, const Index& dims) const {
    for (size_t i = 0; i < stride.size(); ++i) {
      at[i + 2] = at[i + 2] * stride[i] + tap[i] * dilation[i] - padding[i];
      if (at[i + 2] < 0 || at[i + 2] >= dims[i + 2]) return std::nullopt;
    }
    return at;
  }

  // Calls `visit(input index, weight index)` for each product in the output at `at`.
  void for_each_product(const Index& at, const Index& input, const Index& weight,
                        const std::function<void(const Index&, const Index&)>& visit) const {
    reference::for_each_index({weight.begin() + 1, weight.end()}, [&](Index tap) {
      std::optional<Index> from = source(at, {tap.begin() + 1, tap.end()}, input);
      if (!from) return;
      (*from)[1] = at[1] / (weight[0] / groups) * weight[1] + tap[0];
      tap.insert(tap.begin(), at[1]);
      visit(*from, tap);
    });
  }
};

Array convolved(const reference::Arrays& x, const Index& dims, const Geometry& geometry) {
  return reference::generate(dims, [&](const Index& at) {
    double total = 0;
    geometry.for_each_product(at, x[0].dims, x[1].dims, [&](const Index& from, const Index& tap) {
      total += x[0](from) * x[1](tap);
    });
    return total;
  });
}

Array transposed(const reference::Arrays& x, const Index& dims, const Geometry& geometry) {
  std::map<Index, double> totals;
  reference::for_each_index(x[0].dims, [&](const Index& at) {
    geometry.for_each_product(at, dims, x[1].dims, [&](const Index& to, const Index& tap) {
      totals[to] += x[0](at) * x[1](tap);
    });
  });
  return reference::generate(dims, [&](const Index& at) { return totals[at]; });
}

// `function` gets the elements of each window that are not padding.
Array pooled(const Array& x, const Index& dims, const Index& size, const Geometry& geometry,
             const std::function<double(const Values&)>& function) {
  return reference::generate(dims, [&](const Index& at) {
    Values window;
    reference::for_each_index(size, [&](const Index& tap) {
      if (const auto from = geometry.source(at, tap, x.dims)) window.push_back(x(*from));
    });
    return function(window);
  });
}

double window_maximum(const Values& window) { return std::ranges::max(window); }

auto sum_over(double divisor) {
  return [divisor](const Values& window) { return reference::sum(window) / divisor; };
}

}  // namespace

OpCases window_cases() {
  const Index ones{1, 1};
  const Index zeros{0, 0};
  const Index twos{2, 2};
  const OpInput images{{2, 2, 4, 5}, -1, 1};
  const auto weight = [](const Shape& shape) { return OpInput{shape, -0.5, 0.5}; };
  return {
      {"conv2d",
       {images, weight({3, 2, 2, 3})},
       BUILD(conv2d(x[0], x[1])),
       EXPECTED(convolved(x, {2, 3, 3, 3}, {ones, zeros, ones}))},
      {"conv2d_padded",
       {images, weight({2, 2, 3, 3})},
       BUILD(conv2d(x[0], x[1], {.padding = 1})),
       EXPECTED(convolved(x, {2, 2, 4, 5}, {ones, ones, ones}))},
      {"conv2d_strided",
       {images, weight({2, 2, 3, 2})},
       BUILD(conv2d(x[0], x[1], {.stride = {2, 3}, .padding = {1, 2}, .dilation = {1, 2}})),
       EXPECTED(convolved(x, {2, 2, 2, 3}, {{2, 3}, {1, 2}, {1, 2}}))},
      {"conv2d_skipping",
       {images, weight({2, 2, 1, 1})},
       BUILD(conv2d(x[0], x[1], {.stride = 2})),
       EXPECTED(convolved(x, {2, 2, 2, 3}, {twos, zeros, ones}))},
      {"conv2d_grouped",
       {{{1, 4, 3, 3}, -1, 1}, weight({6, 2, 2, 2})},
       BUILD(conv2d(x[0], x[1], {.groups = 2})),
       EXPECTED(convolved(x, {1, 6, 2, 2}, {ones, zeros, ones, 2}))},
      {"conv2d_depthwise",
       {images, weight({2, 1, 3, 3})},
       BUILD(conv2d(x[0], x[1], {.stride = {1, 2}, .padding = 1, .groups = 2})),
       EXPECTED(convolved(x, {2, 2, 4, 3}, {{1, 2}, ones, ones, 2}))},
      {"conv2d_depthwise_wide",
       {images, weight({4, 1, 5, 6})},
       BUILD(conv2d(x[0], x[1], {.padding = 1, .groups = 2})),
       EXPECTED(convolved(x, {2, 4, 2, 2}, {ones, ones, ones, 2}))},
      {"conv3d",
       {{{1, 2, 3, 4, 3}, -1, 1}, weight({2, 2, 2, 3, 2})},
       BUILD(conv3d(x[0], x[1], {.stride = {1, 2, 1}, .padding = {0, 1, 0}})),
       EXPECTED(convolved(x, {1, 2, 2, 2, 2}, {{1, 2, 1}, {0, 1, 0}, {1, 1, 1}}))},
      {"conv1d",
       {{{2, 2, 7}, -1, 1}, weight({3, 2, 3})},
       BUILD(conv1d(x[0], x[1], {.stride = 2, .padding = 1, .dilation = 2})),
       EXPECTED(convolved(x, {2, 3, 3}, {{2}, {1}, {2}}))},
      {"conv_transpose2d",
       {{{2, 4, 2, 3}, -1, 1}, weight({4, 2, 3, 2})},
       BUILD(conv_transpose2d(
           x[0], x[1], {.stride = 2, .padding = {1, 0}, .output_padding = {1, 0}, .groups = 2})),
       EXPECTED(transposed(x, {2, 4, 4, 6}, {twos, {1, 0}, ones, 2}))},
      {"conv_transpose3d",
       {{{1, 2, 2, 2, 2}, -1, 1}, weight({2, 1, 2, 3, 1})},
       BUILD(conv_transpose3d(x[0], x[1], {.stride = {1, 2, 2}, .padding = {0, 1, 0}})),
       EXPECTED(transposed(x, {1, 1, 3, 3, 3}, {{1, 2, 2}, {0, 1, 0}, {1, 1, 1}}))},
      {"conv_transpose1d",
       {{{2, 2, 3}, -1, 1}, weight({2, 3, 2})},
       BUILD(conv_transpose1d(x[0], x[1], {.output_padding = 2, .dilation = 3})),
       EXPECTED(transposed(x, {2, 3, 8}, {{1}, {0}, {3}}))},
      {"max_pool2d",
       {{{2, 2, 4, 6}}},
       BUILD(max_pool2d(x[0], 2)),
       EXPECTED(pooled(x[0], {2, 2, 2, 3}, twos, {twos, zeros, ones}, window_maximum))},
      {"max_pool2d_overlapping",
       {images},
       BUILD(max_pool2d(x[0], {3, 2}, {.stride = 2, .padding = {1, 0}, .ceil_mode = true})),
       EXPECTED(pooled(x[0], {2, 2, 3, 3}, {3, 2}, {twos, {1, 0}, ones}, window_maximum))},
      {"max_pool2d_global",
       {{{1, 2, 5, 6}}},
       BUILD(max_pool2d(x[0], {5, 6})),
       EXPECTED(reference::reduce(x[0], {2, 3}, true, window_maximum))},
      {"max_pool1d",
       {{{2, 2, 8}}},
       BUILD(max_pool1d(x[0], 2, {.stride = 3, .dilation = 2})),
       EXPECTED(pooled(x[0], {2, 2, 2}, {2}, {{3}, {0}, {2}}, window_maximum))},
      {"avg_pool2d",
       {images},
       BUILD(avg_pool2d(x[0], 2)),
       EXPECTED(pooled(x[0], {2, 2, 2, 2}, twos, {twos, zeros, ones}, reference::mean))},
      {"avg_pool2d_padded",
       {images},
       BUILD(avg_pool2d(x[0], 3, {.stride = 2, .padding = 1})),
       EXPECTED(pooled(x[0], {2, 2, 2, 3}, {3, 3}, {twos, ones, ones}, sum_over(9)))},
      {"avg_pool1d_inside",
       {{{2, 2, 6}}},
       BUILD(avg_pool1d(
           x[0], 3, {.stride = 2, .padding = 1, .ceil_mode = true, .count_include_pad = false})),
       EXPECTED(pooled(x[0], {2, 2, 4}, {3}, {{2}, {1}, {1}}, reference::mean))},
  };
}

}  // namespace weft
