// Ops of order. Equal elements keep their order, and NaN counts as the largest.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

struct SortOptions {
  bool descending = false;
};

Node sort(const Operand& x, int64_t axis = -1, const SortOptions& options = {});
/// The i64 positions that the sorted elements come from.
Node argsort(const Operand& x, int64_t axis = -1, const SortOptions& options = {});

struct TopkOptions {
  int64_t axis = -1;
  bool largest = true;  ///< Off, it takes the smallest.
};

struct TopkResult {
  Node values;
  Node indices;
};

/// The `k` largest elements along an axis, the largest first.
TopkResult topk(const Operand& x, const Size& k, const TopkOptions& options = {});

struct SearchsortedOptions {
  bool right = false;  ///< Whether an element goes behind those that equal it.
};

/// For each element of `x`, the i64 position at which it would go into the rising vector `sorted`.
Node searchsorted(const Operand& sorted, const Node& x, const SearchsortedOptions& options = {});

}  // namespace weft
