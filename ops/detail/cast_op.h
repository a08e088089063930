#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// Whether `node` came from `cast`.
bool is_cast(const Node& node);

}  // namespace weft::detail
