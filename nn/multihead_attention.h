#pragma once

#include <weft/nn/linear.h>
#include <weft/ops/attention.h>

namespace weft::nn {

/// PyTorch's layer with `batch_first`: it maps (..., length, width) to the same. The mask is that
/// of `attention`, where true means attend, and has an axis for the heads.
class MultiheadAttention {
 public:
  /// By default the biases start at 0, and the input projection is Xavier-uniform.
  MultiheadAttention(const std::string& name, int64_t width, int64_t heads,
                     const LinearOptions& options = {},
                     SourceLocation location = SourceLocation::here());

  /// Self-attention.
  Node operator()(const Operand& x, const AttentionOptions& options = {}) const;
  Node operator()(const Operand& query, const Node& key, const Node& value,
                  const AttentionOptions& options = {}) const;

  Node in_proj_weight;  ///< (3 * width, width): for queries, keys and values, in that order.
  Node in_proj_bias;
  Linear out_proj;

 private:
  /// Through the thirds `[first, end)` of the input projection.
  Node project(const Node& x, int64_t first, int64_t end) const;
  Node attend(const std::vector<Node>& projected, const AttentionOptions& options) const;

  int64_t width_;
  int64_t heads_;
};

}  // namespace weft::nn
