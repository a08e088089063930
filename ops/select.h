#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// The elements at one index of an axis, without that axis. A negative index counts from the end.
/// With a number it is a view. A node may change from step to step, as for `gather`.
Node select(const Operand& x, int64_t axis, const Size& index);

}  // namespace weft
