#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// `table - scale * change` in the dtype of `table`, where `scale` is a scalar, and it and `change`
/// have the arithmetic dtype. If `change` is the gradient of gathers along one axis, only their
/// rows are computed, so that an update of a variable by the result leaves the others untouched.
Node subtract_scaled(const Node& table, const Node& scale, const Node& change);

}  // namespace weft::detail
