#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node softmax(const Operand& x, const Axes& axis = -1);
Node log_softmax(const Operand& x, const Axes& axis = -1);

}  // namespace weft
