#include <numeric>

#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Index;
using Fold = std::function<double(const Values&)>;
using Reduce = std::function<Node(const Node&, const Axes&, bool keepdims)>;

double product(const Values& v) {
  return std::accumulate(v.begin(), v.end(), 1.0, std::multiplies());
}
double largest(const Values& v) { return std::ranges::max(v); }
double smallest(const Values& v) { return std::ranges::min(v); }

Fold p_norm(double p) {
  return [p](const Values& v) {
    double total = 0;
    for (const double value : v) total += std::pow(std::abs(value), p);
    return std::pow(total, 1 / p);
  };
}

// One reduction over each pattern of axes.
void add_patterns(OpCases& cases, const std::string& name, const OpInput& input,
                  const Reduce& reduce, const Fold& fold) {
  const auto add = [&](const char* pattern, const Axes& axes, const Index& plain, bool keepdims) {
    cases.push_back({name + "_" + pattern,
                     {input},
                     BUILD(reduce(x[0], axes, keepdims)),
                     EXPECTED(reference::reduce(x[0], plain, keepdims, fold))});
  };
  add("all", Axes::all(), {0, 1, 2}, false);
  add("last", -1, {2}, false);
  add("first_kept", 0, {0}, true);
  add("all_but_middle", Axes::except({1}), {0, 2}, false);
}

// The fold of the elements of axis 1 from `first` up to `end`.
double fold_range(const reference::Array& x, const Index& at, int64_t first, int64_t end,
                  const Fold& fold) {
  Values values;
  for (int64_t k = first; k < end; ++k) values.push_back(x({at[0], k, at[2]}));
  return fold(values);
}

}  // namespace

#define REDUCE(function, ...)                                      \
  [](const Node& x, const Axes& axes, bool keepdims) {             \
    return function(x, axes, {.keepdims = keepdims, __VA_ARGS__}); \
  }
#define FOLD(...) [](const Values& v) -> double { return __VA_ARGS__; }

OpCases reduction_cases() {
  using reference::reduce;
  using reference::sum;
  using reference::variance;
  const Index dims{2, 3, 4};
  const OpInput any{dims};
  const OpInput flags = integers(dims, 0, 2, DType::boolean);
  OpCases cases{
      {"sum_nothing", {any}, BUILD(reduce_sum(x[0], {})), EXPECTED(x[0])},
      {"sum_scalar", {{{}}}, BUILD(reduce_sum(x[0])), EXPECTED(x[0])},
      {"sum_empty_axis", {{{2, 0}}}, BUILD(reduce_sum(x[0], 1)), EXPECTED({{2}, {0, 0}})},
      {"prod_empty_axis", {{{2, 0}}}, BUILD(reduce_prod(x[0], 1)), EXPECTED({{2}, {1, 1}})},
      {"max_empty_result", {{{0, 2}}}, BUILD(reduce_max(x[0], 1)), EXPECTED({{0}, {}})},
      {"sum_keepdims_per_axis",
       {any},
       BUILD(reduce_sum(x[0], {0, -1}, {.keepdims = {true, false}})),
       EXPECTED({{1, 3}, reduce(x[0], {0, 2}, false, sum).values})},
      {"sum_rank_8",
       {{{2, 1, 2, 2, 1, 2, 2, 2}}},
       BUILD(reduce_sum(x[0], {0, 3, 4, 6})),
       EXPECTED(reduce(x[0], {0, 3, 4, 6}, false, sum))},
      {"prod_one_element", {{{3, 1}}}, BUILD(reduce_prod(x[0], 1)), EXPECTED({{3}, x[0].values})},
      {"var_one_element", {{{3, 1}}}, BUILD(reduce_var(x[0], 1)), EXPECTED({{3}, {0, 0, 0}})},
      {"cumsum",
       {any},
       BUILD(cumsum(x[0], 1)),
       AT_INDEX(dims, fold_range(x[0], i, 0, i[1] + 1, sum))},
      {"cumsum_reverse",
       {any},
       BUILD(cumsum(x[0], -2, {.reverse = true})),
       AT_INDEX(dims, fold_range(x[0], i, i[1], 3, sum))},
      {"cumsum_exclusive",
       {any},
       BUILD(cumsum(x[0], 1, {.exclusive = true})),
       AT_INDEX(dims, fold_range(x[0], i, 0, i[1], sum))},
      {"cumsum_flat",
       {integers({2, 3}, 0, 200, DType::u8)},
       BUILD(cumsum(x[0])),
       AT_INDEX({6}, sum({x[0].values.begin(), x[0].values.begin() + i[0] + 1}))},
      {"cumprod",
       {any},
       BUILD(cumprod(x[0], 1)),
       AT_INDEX(dims, fold_range(x[0], i, 0, i[1] + 1, product))},
      {"cumprod_exclusive_reverse",
       {any},
       BUILD(cumprod(x[0], 1, {.exclusive = true, .reverse = true})),
       AT_INDEX(dims, fold_range(x[0], i, i[1] + 1, 3, product))},
  };
  add_patterns(cases, "sum", any, REDUCE(reduce_sum), sum);
  add_patterns(cases, "sum_initial", any, REDUCE(reduce_sum, .initial = 2), FOLD(sum(v) + 2));
  add_patterns(cases, "sum_i32", integers(dims, -9, 9, DType::i32), REDUCE(reduce_sum), sum);
  add_patterns(cases, "mean", any, REDUCE(reduce_mean), reference::mean);
  add_patterns(cases, "prod", {dims, -1.5, 1.5}, REDUCE(reduce_prod), product);
  add_patterns(cases, "max", any, REDUCE(reduce_max), largest);
  add_patterns(cases, "max_initial", any, REDUCE(reduce_max, .initial = 1),
               FOLD(std::max(largest(v), 1.0)));
  add_patterns(cases, "min", any, REDUCE(reduce_min), smallest);
  add_patterns(cases, "any", flags, REDUCE(reduce_any), largest);
  add_patterns(cases, "all", flags, REDUCE(reduce_all), smallest);
  add_patterns(cases, "var", any, REDUCE(reduce_var), FOLD(variance(v)));
  add_patterns(cases, "std_ddof", any, REDUCE(reduce_std, .ddof = 1),
               FOLD(std::sqrt(variance(v, 1))));
  add_patterns(cases, "norm", any, REDUCE(reduce_norm), p_norm(2));
  add_patterns(cases, "norm_1", any, REDUCE(reduce_norm, .ord = 1), p_norm(1));
  add_patterns(cases, "norm_3", any, REDUCE(reduce_norm, .ord = 3), p_norm(3));
  add_patterns(cases, "norm_inf", any, REDUCE(reduce_norm, .ord = kInf),
               FOLD(std::max(largest(v), -smallest(v))));
  add_patterns(cases, "logsumexp", any, REDUCE(reduce_logsumexp), reference::logsumexp);
  add_patterns(cases, "logsumexp_initial", any, REDUCE(reduce_logsumexp, .initial = 0),
               FOLD(std::log1p(std::exp(reference::logsumexp(v)))));
  add_patterns(cases, "argmax", any, REDUCE(argmax), FOLD(std::ranges::max_element(v) - v.begin()));
  add_patterns(cases, "argmin", integers(dims, 0, 3, DType::u8), REDUCE(argmin),
               FOLD(std::ranges::min_element(v) - v.begin()));
  return cases;
}

}  // namespace weft
