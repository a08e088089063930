#pragma once

#include <weft/ops/detail/einsum_labels.h>

#include <map>

namespace weft::detail {

using LabelLengths = std::map<int, double>;

/// The product of two factors, which takes the place of the first.
struct Contraction {
  size_t first;
  size_t second;  ///< Greater than `first`, so the last product is at 0.
  Labels needed;  ///< What is left of their labels: the kept ones in their order, then the others.
};

/// An order in which to multiply factors, each with distinct labels, when all but `kept` are
/// summed.
std::vector<Contraction> contraction_order(std::vector<Labels> factors, const LabelLengths& lengths,
                                           const Labels& kept);

}  // namespace weft::detail
