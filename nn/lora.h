#pragma once

#include <weft/graph/updates.h>
#include <weft/nn/linear.h>

namespace weft::nn {

struct LoraOptions {
  int64_t rank = 8;
  double alpha = 16;  ///< The change is scaled by `alpha / rank`.
};

/// A Linear with a change of low rank beside it, which starts at 0. Its two factors have the names
/// and shapes of the PEFT library, and are f32 for a base of a half type.
class Lora {
 public:
  explicit Lora(Linear layer, const LoraOptions& options = {},
                SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& x) const;

  /// What to give to `minimize`, if the base is trainable and should stay as it is.
  std::vector<Node> variables() const { return {a, b}; }
  /// Adds the change to the base's weight and sets it back to 0, so that the base alone does it
  /// all.
  Updates merge(SourceLocation location = SourceLocation::here()) const;

  Linear base;
  Node a;  ///< `<name>.lora_A.weight`, of shape (rank, in_features).
  Node b;  ///< `<name>.lora_B.weight`, of shape (out_features, rank).

 private:
  double scale_ = 0;
};

}  // namespace weft::nn
