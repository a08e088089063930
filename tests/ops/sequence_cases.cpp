#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Array;
using reference::Index;

Array standardized(const Array& x, const Index& axes, double eps) {
  const auto variance = [](const Values& v) { return reference::variance(v); };
  return reference::zip({x, reference::reduce(x, axes, true, reference::mean),
                         reference::reduce(x, axes, true, variance)},
                        [=](const Values& v) { return (v[0] - v[1]) / std::sqrt(v[2] + eps); });
}

Array affine(const Array& x, const Array& gain, const Array& bias) {
  return reference::zip({x, gain, bias}, [](const Values& v) { return v[0] * v[1] + v[2]; });
}

Array column(const Array& x) { return {{x.dims[0], 1}, x.values}; }

// Of (batch, heads, length, width). `bias` is added to the score at (batch, head, query, key).
Array attended(const reference::Arrays& x, const Index& dims, double scale,
               const std::function<double(const Index&)>& bias) {
  return reference::generate(dims, [&](const Index& i) {
    double total = 0;
    double weighted = 0;
    for (int64_t key = 0; key < x[1].dims[2]; ++key) {
      double product = 0;
      for (int64_t at = 0; at < x[0].dims[3]; ++at) {
        product += x[0]({i[0], i[1], i[2], at}) * x[1]({i[0], i[1], key, at});
      }
      const double weight = std::exp(product * scale + bias({i[0], i[1], i[2], key}));
      total += weight;
      weighted += weight * x[2]({i[0], i[1], key, i[3]});
    }
    return total == 0 ? 0 : weighted / total;
  });
}

double hidden_unless(bool sees) { return sees ? 0 : -kInf; }

}  // namespace

OpCases sequence_cases() {
  const OpInput cube{{2, 3, 4}};
  const OpInput three{{3}};
  const OpInput queries{{1, 2, 3, 4}, -1, 1};
  const OpInput keys{{1, 2, 5, 4}, -1, 1};
  const OpInput values{{1, 2, 5, 2}};
  const auto at = [](double index) { return static_cast<int64_t>(index); };
  return {
      {"layer_norm",
       {cube, {{4}}, {{4}}},
       BUILD(layer_norm(x[0], x[1], x[2], {.eps = 0.1})),
       EXPECTED(affine(standardized(x[0], {2}, 0.1), x[1], x[2]))},
      {"layer_norm_two_axes",
       {cube, {{3, 4}}},
       BUILD(layer_norm(x[0], x[1])),
       EXPECTED(affine(standardized(x[0], {1, 2}, 1e-5), x[1], {{}, {0}}))},
      {"layer_norm_bare", {cube}, BUILD(layer_norm(x[0])), EXPECTED(standardized(x[0], {2}, 1e-5))},
      {"rms_norm",
       {cube, {{4}}},
       BUILD(rms_norm(x[0], x[1])),
       EXPECTED(reference::zip(
           {x[0], x[1],
            reference::reduce(affine(x[0], x[0], {{}, {1e-5}}), {2}, true, reference::mean)},
           [](const Values& v) { return v[0] * v[1] / std::sqrt(v[2]); }))},
      {"batch_norm_training",
       {cube, three, three},
       BUILD(batch_norm(x[0], {}, {}, x[1], x[2])),
       EXPECTED(affine(standardized(x[0], {0, 2}, 1e-5), column(x[1]), column(x[2])))},
      {"batch_norm_inference",
       {cube, three, positive({3})},
       BUILD(batch_norm(x[0], x[1], x[2])),
       EXPECTED(
           reference::zip({x[0], column(x[1]), column(x[2])},
                          [](const Values& v) { return (v[0] - v[1]) / std::sqrt(v[2] + 1e-5); }))},
      {"embedding",
       {integers({2, 3}, 0, 4), {{4, 2}}},
       BUILD(embedding(x[0], x[1])),
       AT_INDEX((Index{2, 3, 2}), x[1]({at(x[0]({i[0], i[1]})), i[2]}))},
      {"dynamic_slice",
       {cube, integers({}, 1, 3)},
       BUILD(dynamic_slice(x[0], -1, x[1], 2)),
       AT_INDEX((Index{2, 3, 2}), x[0]({i[0], i[1], i[2] + at(x[1]({}))}))},
      {"dynamic_update_slice",
       {cube, {{2, 2, 4}}, integers({}, 1, 2)},
       BUILD(dynamic_update_slice(x[0], x[1], 1, x[2])),
       AT_INDEX(x[0].dims, i[1] == 0 ? x[0](i) : x[1]({i[0], i[1] - 1, i[2]}))},
      {"attention",
       {queries, keys, values},
       BUILD(attention(x[0], x[1], x[2])),
       EXPECTED(attended(x, {1, 2, 3, 2}, 0.5, [](const Index&) { return 0; }))},
      {"attention_causal",
       {queries, keys, values},
       BUILD(attention(x[0], x[1], x[2], {.causal = true, .scale = 0.8})),
       EXPECTED(attended(x, {1, 2, 3, 2}, 0.8,
                         [](const Index& i) { return hidden_unless(i[3] <= i[2] + 2); }))},
      {"attention_with_blind_queries",
       {keys, queries, {{1, 2, 3, 2}}},
       BUILD(attention(x[0], x[1], x[2], {.causal = true})),
       EXPECTED(attended(x, {1, 2, 5, 2}, 0.5,
                         [](const Index& i) { return hidden_unless(i[3] <= i[2] - 2); }))},
      {"attention_masked_with_shared_keys",
       {queries, {{1, 1, 5, 4}, -1, 1}, {{2, 1, 5, 2}}, integers({2, 1, 3, 5}, 0, 3)},
       BUILD(attention(x[0], x[1], x[2], {.mask = x[3] > 0})),
       EXPECTED(attended(x, {2, 2, 3, 2}, 0.5,
                         [&](const Index& i) { return hidden_unless(x[3](i) > 0); }))},
      {"attention_biased",
       {queries, keys, values, {{3, 5}}},
       BUILD(attention(x[0], x[1], x[2], {.mask = x[3], .causal = true})),
       EXPECTED(
           attended(x, {1, 2, 3, 2}, 0.5,
                    [&](const Index& i) { return x[3](i) + hidden_unless(i[3] <= i[2] + 2); }))},
  };
}

}  // namespace weft
