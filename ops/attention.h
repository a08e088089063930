#pragma once

#include <weft/graph/node.h>

#include <optional>
#include <string>

namespace weft {

struct AttentionOptions {
  /// Broadcasts to (..., queries, keys). Booleans say where to attend; floats add to the scores.
  Node mask = {};
  /// No query sees a later key, where the last query stands at the last key.
  bool causal = false;
  std::optional<double> scale = {};  ///< By default 1 / sqrt(width).
  double dropout = 0;                ///< The probability with which each weight is dropped.
  std::string stream = "default";    ///< The random stream for that.
};

/// `softmax(q k' * scale) v` on (batch, heads, length, width), or any other leading axes, which
/// broadcast. `k` and `v` may have fewer heads than `q`, if both numbers are fixed: each then
/// serves as many neighbouring heads of `q`. A query that sees no key gives zeros. Without
/// dropout, the memory of the value and of its gradients at q, k and v grows linearly with the
/// lengths.
Node attention(const Operand& q, const Node& k, const Node& v,
               const AttentionOptions& options = {});

}  // namespace weft
