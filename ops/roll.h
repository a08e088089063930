#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// Moves the elements `shift` places along an axis. Those that leave at one end enter at the other.
Node roll(const Operand& x, const Size& shift, int64_t axis);
/// The same in row-major order over all elements.
Node roll(const Operand& x, const Size& shift);

}  // namespace weft
