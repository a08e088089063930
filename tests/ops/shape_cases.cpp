#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Index;

int64_t wrapped(double index, int64_t length) {
  return (static_cast<int64_t>(index) + length) % length;
}

// `x[0]` plus each of `x[2]` at the place that `target` gives for its index.
reference::Array scattered(const reference::Arrays& x, const Index& dims,
                           const std::function<Index(const Index&)>& target) {
  return reference::generate(x[0].dims, [&](const Index& at) {
    double total = x[0](at);
    reference::for_each_index(dims,
                              [&](const Index& i) { total += target(i) == at ? x[2](i) : 0; });
    return total;
  });
}

OpCase padding(const std::string& name, PadMode mode, const Index& sources) {
  return {name,
          {{{2, 3}}},
          BUILD(pad(x[0], {{0, 0}, {4, 2}}, {.mode = mode})),
          AT_INDEX((Index{2, 9}), x[0]({i[0], sources[i[1]]}))};
}

}  // namespace

OpCases shape_cases() {
  using reference::reduce;
  using reference::sum;
  const OpInput cube{{2, 3, 4}};
  const OpInput matrix{{3, 4}};
  const auto reshaped = [](const Index& dims) { return EXPECTED({dims, x[0].values}); };
  return {
      {"all_reduce_alone",
       {{{2, 3}}, {{3}}},
       BUILD(all_reduce(x)[1] * all_reduce(x[0])),
       EACH(x[0] * x[1])},
      {"broadcast_alone", {{{2, 3}}}, BUILD(broadcast(x[0])), EACH(x[0])},
      {"reshape", {cube}, BUILD(reshape(x[0], {-1, 8})), reshaped({3, 8})},
      {"reshape_by_dim", {cube}, BUILD(reshape(x[0], {dim(x[0], 0), -1})), reshaped({2, 12})},
      {"reshape_by_arithmetic",
       {cube},
       BUILD(reshape(x[0], {dim(x[0], 0) * dim(x[0], 1), dim(x[0], 2) / 2, 2})),
       reshaped({6, 2, 2})},
      {"reshape_like", {cube, {{4, 6}}}, BUILD(reshape(x[0], shape_of(x[1]))), reshaped({4, 6})},
      {"reshape_to_scalar", {{{1, 1}}}, BUILD(reshape(x[0], {})), reshaped({})},
      {"reshape_empty", {{{0, 3}}}, BUILD(reshape(x[0], {-1, 3})), reshaped({0, 3})},
      {"flatten", {cube}, BUILD(flatten(x[0], 1, 2)), reshaped({2, 12})},
      {"flatten_scalar", {{{}}}, BUILD(flatten(x[0])), reshaped({1})},
      {"unflatten", {cube}, BUILD(unflatten(x[0], -1, {-1, 2})), reshaped({2, 3, 2, 2})},
      {"squeeze", {{{1, 3, 1}}}, BUILD(squeeze(x[0])), reshaped({3})},
      {"squeeze_axis", {{{1, 3, 1}}}, BUILD(squeeze(x[0], -1)), reshaped({1, 3})},
      {"expand_dims", {matrix}, BUILD(expand_dims(x[0], {0, -2})), reshaped({1, 3, 1, 4})},
      {"transpose",
       {cube},
       BUILD(transpose(x[0])),
       AT_INDEX((Index{4, 3, 2}), x[0]({i[2], i[1], i[0]}))},
      {"transpose_order",
       {cube},
       BUILD(transpose(x[0], {1, -1, 0})),
       AT_INDEX((Index{3, 4, 2}), x[0]({i[2], i[0], i[1]}))},
      {"swapaxes",
       {cube},
       BUILD(swapaxes(x[0], 0, -2)),
       AT_INDEX((Index{3, 2, 4}), x[0]({i[1], i[0], i[2]}))},
      {"moveaxis",
       {cube},
       BUILD(moveaxis(x[0], -1, 0)),
       AT_INDEX((Index{4, 2, 3}), x[0]({i[1], i[2], i[0]}))},
      {"broadcast_shape",
       {{{3, 1}}},
       BUILD(broadcast_shape(x[0], {2, 3, 4})),
       AT_INDEX((Index{2, 3, 4}), x[0](i))},
      {"broadcast_shape_add_axes",
       {{{3, 1}}},
       BUILD(broadcast_shape(x[0], {3, 2, 4}, {1})),
       AT_INDEX((Index{3, 2, 4}), x[0]({i[0], 0}))},
      {"broadcast_to_empty",
       {{{1, 3}}},
       BUILD(broadcast_shape(x[0], {0, 3})),
       EXPECTED({{0, 3}, {}})},
      {"sum_to_shape",
       {cube},
       BUILD(sum_to_shape(x[0], {3, 1})),
       EXPECTED({{3, 1}, reduce(x[0], {0, 2}, false, sum).values})},
      {"tile",
       {{{2, 3}}},
       BUILD(tile(x[0], {2, 1, 2})),
       AT_INDEX((Index{2, 2, 6}), x[0]({i[1], i[2] % 3}))},
      {"tile_last",
       {{{2, 3}}},
       BUILD(tile(x[0], {dim(x[0], 0)})),
       AT_INDEX((Index{2, 6}), x[0]({i[0], i[1] % 3}))},
      {"slice",
       {matrix},
       BUILD(slice(x[0], 1, 1, 99, 2)),
       AT_INDEX((Index{3, 2}), x[0]({i[0], 1 + 2 * i[1]}))},
      {"slice_backwards",
       {matrix},
       BUILD(slice(x[0], -1, -1, 0, -2)),
       AT_INDEX((Index{3, 2}), x[0]({i[0], 3 - 2 * i[1]}))},
      {"slice_by_dim",
       {matrix},
       BUILD(slice(x[0], 1, 0, dim(x[0], 0))),
       AT_INDEX((Index{3, 3}), x[0](i))},
      {"slice_empty", {matrix}, BUILD(slice(x[0], 0, 2, 1)), EXPECTED({{0, 4}, {}})},
      {"slices_overlapping",
       {matrix},
       BUILD(slice(x[0], 1, 0, 3) * slice(x[0], 1, 1, 4)),
       AT_INDEX((Index{3, 3}), x[0](i) * x[0]({i[0], i[1] + 1}))},
      {"flip", {matrix}, BUILD(flip(x[0], 0)), AT_INDEX((Index{3, 4}), x[0]({2 - i[0], i[1]}))},
      {"pad",
       {matrix},
       BUILD(pad(x[0], {{1, 0}, {0, 2}}, {.value = 5})),
       AT_INDEX((Index{4, 6}), i[0] >= 1 && i[1] < 4 ? x[0]({i[0] - 1, i[1]}) : 5)},
      padding("pad_edge", PadMode::edge, {0, 0, 0, 0, 0, 1, 2, 2, 2}),
      padding("pad_reflect", PadMode::reflect, {0, 1, 2, 1, 0, 1, 2, 1, 0}),
      padding("pad_symmetric", PadMode::symmetric, {2, 2, 1, 0, 0, 1, 2, 2, 1}),
      padding("pad_wrap", PadMode::wrap, {2, 0, 1, 2, 0, 1, 2, 0, 1}),
      {"concat",
       {{{3, 1}}, {{3, 0}}, matrix},
       BUILD(concat(x, -1)),
       AT_INDEX((Index{3, 5}), i[1] == 0 ? x[0](i) : x[2]({i[0], i[1] - 1}))},
      {"stack",
       {matrix, matrix},
       BUILD(stack(x, 1)),
       AT_INDEX((Index{3, 2, 4}), x[i[1]]({i[0], i[2]}))},
      {"split",
       {matrix},
       BUILD(split(x[0], 2, -1)[1]),
       AT_INDEX((Index{3, 2}), x[0]({i[0], i[1] + 2}))},
      {"split_sizes",
       {matrix},
       BUILD(split_sizes(x[0], {1, dim(x[0], 1) - 1}, 1)[1]),
       AT_INDEX((Index{3, 3}), x[0]({i[0], i[1] + 1}))},
      {"gather",
       {cube, integers({2, 3}, -3, 3)},
       BUILD(gather(x[0], x[1], 1)),
       AT_INDEX((Index{2, 2, 3, 4}), x[0]({i[0], wrapped(x[1]({i[1], i[2]}), 3), i[3]}))},
      {"gather_scalar_index",
       {matrix, integers({}, 0, 4, DType::i32)},
       BUILD(gather(x[0], x[1], -1)),
       AT_INDEX({3}, x[0]({i[0], wrapped(x[1]({}), 4)}))},
      {"take_along_axis",
       {{{1, 3, 4}}, integers({2, 1, 5}, -4, 4)},
       BUILD(take_along_axis(x[0], x[1], 2)),
       AT_INDEX((Index{2, 3, 5}), x[0]({0, i[1], wrapped(x[1](i), 4)}))},
      {"scatter_add",
       {matrix, integers({5}, -3, 3), {{5, 1}}},
       BUILD(scatter_add(x[0], x[1], x[2], 0)),
       EXPECTED(scattered(x, {5, 4},
                          [&](const Index& i) {
                            return Index{wrapped(x[1]({i[0]}), 3), i[1]};
                          }))},
      {"scatter_add_along_axis",
       {matrix, integers({3, 6}, 0, 4), {{3, 6}}},
       BUILD(scatter_add_along_axis(x[0], x[1], x[2], 1)),
       EXPECTED(scattered(x, {3, 6},
                          [&](const Index& i) {
                            return Index{i[0], wrapped(x[1](i), 4)};
                          }))},
      {"put_along_axis",
       {matrix, integers({3, 5}, -4, 4), {{5}}},
       BUILD(put_along_axis(x[0], x[1], x[2], 1)),
       [](const reference::Arrays& x) {
         reference::Array result = x[0];
         reference::for_each_index({3, 5}, [&](const Index& i) {
           result.values[4 * i[0] + wrapped(x[1](i), 4)] = x[2](i);
         });
         return result;
       }},
      {"one_hot",
       {integers({2, 3}, 0, 4, DType::u8)},
       BUILD(one_hot(x[0], 4)),
       AT_INDEX((Index{2, 3, 4}), wrapped(x[0]({i[0], i[1]}), 4) == i[2])},
      {"arange", {matrix}, BUILD(arange(dim(x[0], 1))), AT_INDEX({4}, i[0])},
      {"arange_backwards",
       {matrix},
       BUILD(arange(dim(x[0], 1), -3, -3)),
       AT_INDEX({3}, 4 - 3 * i[0])},
      {"shape_of", {cube}, BUILD(shape_of(x[0])), EXPECTED({{3}, {2, 3, 4}})},
      {"full_like", {matrix}, BUILD(full_like(x[0], 3)), AT_INDEX((Index{3, 4}), 3)},
      {"tril", {cube}, BUILD(tril(x[0])), AT_INDEX((Index{2, 3, 4}), i[2] <= i[1] ? x[0](i) : 0)},
      {"triu",
       {cube},
       BUILD(triu(x[0], -1)),
       AT_INDEX((Index{2, 3, 4}), i[2] >= i[1] - 1 ? x[0](i) : 0)},
  };
}

}  // namespace weft
