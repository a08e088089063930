#pragma once

#include <weft/graph/dtype.h>

namespace weft::detail::cpu {

/// Numbers with a row for each key and a column for each query, so that sums over keys run down
/// whole vectors. Columns up to the end of a vector are computed too.
struct ScorePanel {
  float* data;
  int64_t keys;
  int64_t queries;
  int64_t stride;
  float scale;
  const uint8_t* sees;  ///< A boolean mask in the same layout, or null.
  const float* bias;    ///< A float one.
  int64_t lead;         ///< Query j sees no key after j + lead.
};

struct AttentionLoops {
  /// Turns products into weights under the new `max` of each query, and adds them to its `total`.
  /// That and so many `rows` of `mixed`, in the panel's layout, are first brought to that maximum.
  void (*weigh)(const ScorePanel& products, float* max, float* total, float* mixed, int64_t rows);
  /// Turns products into the shares that they had, and the gradients `at` those into the gradients
  /// at the products. `along` is the product of each query's output and the gradient there.
  void (*weigh_again)(const ScorePanel& products, const float* max, const float* inverse_total,
                      const float* along, float* at);
};

/// Reads rows of keys or values of one dtype where they lie, `stride` elements apart.
struct CacheLoops {
  /// `products[i]` becomes the product of `query` and row i.
  void (*dot_rows)(const float* query, const std::byte* rows, int64_t stride, int64_t count,
                   int64_t width, float* products);
  /// Adds `weights[i]` times row i to `sum`, for each i.
  void (*mix_rows)(const float* weights, const std::byte* rows, int64_t stride, int64_t count,
                   int64_t width, float* sum);
};

}  // namespace weft::detail::cpu
