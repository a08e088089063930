#pragma once

#include <vector>

namespace weft::detail {

inline std::vector<int> inverse_of(const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

}  // namespace weft::detail
