#pragma once

#include <weft/graph/node.h>

#include <optional>

namespace weft {

struct AttentionOptions {
  /// Broadcasts to (..., queries, keys). Booleans say where to attend; floats add to the scores.
  Node mask = {};
  /// No query sees a later key, where the last query stands at the last key.
  bool causal = false;
  std::optional<double> scale = {};  ///< By default 1 / sqrt(width).
};

/// `softmax(q k' * scale) v` on (batch, heads, length, width), or any other leading axes, which
/// broadcast. A query that sees no key gives zeros. Without a float mask, the memory of the value
/// and of its first derivatives grows linearly with the lengths.
Node attention(const Operand& q, const Node& k, const Node& v,
               const AttentionOptions& options = {});

}  // namespace weft
