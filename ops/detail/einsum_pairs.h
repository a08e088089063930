// An einsum of many operands as einsums of two, before any plan is made.
#pragma once

#include <weft/ops/detail/einsum_equation.h>

#include <optional>

namespace weft::detail {

/// An einsum of two operands, which takes the place of the first. The last one is at 0.
struct EinsumPair {
  size_t first;
  size_t second;
  Equation equation;
};

/// Nothing if too little is known of the shapes to choose a good order: that takes all ranks, and
/// the lengths of all labels but one, such as a batch's.
std::optional<std::vector<EinsumPair>> as_pairs(const Equation& equation,
                                                const std::vector<Node>& operands);

}  // namespace weft::detail
