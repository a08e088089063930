#pragma once

#include <weft/graph/node.h>

namespace weft {

struct RopeOptions {
  double base = 10000;  ///< Pair `i` turns by `position * base^(-2 i / width)`.
  /// Off, element `i` pairs with `i + width / 2`, as in transformers' Llama. On, neighbours pair.
  bool interleaved = false;
  /// Numbers that broadcast to all axes but the last. By default 0, 1, ... along the length.
  Node positions = {};
};

/// The rotary position embedding of `x`, which is (..., length, width), with an even width.
Node rope(const Operand& x, const RopeOptions& options = {});

}  // namespace weft
