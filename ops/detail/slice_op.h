#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

/// A Pad node: `shape` filled with `value`, and `x` from `ends[2 * i]` to `ends[2 * i + 1]` of each
/// axis `i`.
Node place_within(const Node& x, const Sizes& shape, const Sizes& ends, Number value);

}  // namespace weft::detail
