#pragma once

#include <weft/ops/arguments.h>

namespace weft {

struct PadWidth {
  Size before = 0;
  Size after = 0;
};

/// NumPy's modes. With one element on each side, `1 2 3` becomes:
enum class PadMode : uint8_t {
  constant,   ///< `0 1 2 3 0`
  edge,       ///< `1 1 2 3 3`, and more ones and threes further out
  reflect,    ///< `2 1 2 3 2`
  symmetric,  ///< `1 1 2 3 3`, and twos further out
  wrap,       ///< `3 1 2 3 1`
};

struct PadOptions {
  Number value = 0;
  PadMode mode = PadMode::constant;
};

/// `widths` has one entry for each axis.
Node pad(const Operand& x, const std::vector<PadWidth>& widths, const PadOptions& options = {});

}  // namespace weft
