#pragma once

#include <weft/graph/node.h>

#include <string>

namespace weft {

/// The first three apply in this order, as in the transformers library.
struct CategoricalOptions {
  double temperature = 1;  ///< Divides the logits. At 0, the likeliest class is always drawn.
  int64_t top_k = 0;       ///< Unless 0, only so many of the likeliest classes can be drawn.
  double top_p = 1;        ///< Only the fewest likeliest ones whose probabilities reach this sum.
  std::string stream = "default";
};

/// An i64 class for each row of `logits`, drawn from the softmax of its last axis. A row with NaN
/// or inf, or with nothing but -inf, fails the step. Like every draw, it changes from call to call
/// only in a function with updates.
Node categorical(const Operand& logits, const CategoricalOptions& options = {});

}  // namespace weft
