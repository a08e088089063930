#pragma once

#include <weft/graph/leaves.h>

namespace weft::detail {

/// A placeholder or a variable: a node whose value the executor supplies.
/// An Initializer that depends on its arguments alone, and so may run on any thread.
struct PureInitializer {
  Tensor operator()(const Shape& shape, DType dtype, uint64_t seed) const {
    return draw(shape, dtype, seed);
  }

  Initializer draw;
};

struct LeafInfo {
  std::string name;
  Initializer initializer = {};  ///< Empty for a placeholder.
  bool trainable = false;
  bool persistent = false;
  /// Set for a draw from a random stream. It orders the draws as they were built.
  std::optional<uint64_t> draw = {};
  /// Variables that are among a model's weights if this one is, even where no graph reads them.
  std::vector<Node> companions = {};
  /// Whether the initializer gives a tensor that never changes, which executors may then share.
  bool has_snapshot = false;
};

// As `variable` and `constant`, but without a copy: nothing may write to `value` afterwards.
Node variable_holding(const std::string& name, const Tensor& value, const VariableOptions& options);
Node constant_holding(const Tensor& value);

/// As `variable`, with these companions.
Node variable_with(std::vector<Node> companions, const std::string& name, const Shape& shape,
                   Initializer initializer, const VariableOptions& options);

/// The key and the counter, two i64, of one draw from `stream`. All draws from a stream share one
/// variable: in a function, the k-th of them sees its counter plus k.
Node next_draw(const std::string& stream);

/// Null for any other node.
const LeafInfo* leaf_info(const Node& node);
bool is_placeholder(const Node& node);
bool is_variable(const Node& node);
bool is_draw(const Node& node);

/// Null unless `node` came from `constant`.
const Tensor* constant_value(const Node& node);

}  // namespace weft::detail
