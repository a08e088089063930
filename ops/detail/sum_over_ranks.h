#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// An `all_reduce` that the user did not ask for, so that an exported graph may go without it.
Node sum_over_ranks(const Node& x);

}  // namespace weft::detail
