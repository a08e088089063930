#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// For `x` of the shape (time, batch, width): booleans (time, batch, 1) that are true at the first
/// `lengths[b]` steps of sequence b. A length outside [0, time] fails the step.
Node sequence_mask(const Node& lengths, const Node& x);

}  // namespace weft::detail
