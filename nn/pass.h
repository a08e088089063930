#pragma once

#include <weft/graph/updates.h>

namespace weft::nn {

/// One use of a model. Training and inference are two graphs over the same layers: build each with
/// a Pass of its own, and compile the training one with `pass.updates + optimizer.minimize(loss)`.
struct Pass {
  bool training = false;
  Updates updates = {};

  /// Updates `variable` to `next(value)`. A layer that is used twice goes on from its first update.
  template <class Next>
  void update(const Node& variable, const Next& next) {
    for (Update& earlier : updates) {
      if (!earlier.variable.is(variable)) continue;
      earlier.value = next(earlier.value);
      return;
    }
    updates.push_back({variable, next(variable)});
  }
};

}  // namespace weft::nn
