#pragma once

#include <weft/graph/op_context.h>
#include <weft/transforms/detail/loop_op.h>

namespace weft::detail {

/// Lowers as much of the body as the wanted results need, and requests a loop of that.
std::vector<View> lower_loop(const LoopOp& op, OpContext& context);

}  // namespace weft::detail
