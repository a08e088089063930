// The labels of an einsum's axes, as ordered sets.
#pragma once

#include <algorithm>
#include <vector>

namespace weft::detail {

/// One for each axis: a letter, or -1, -2, ... for the axes of an ellipsis from its last.
using Labels = std::vector<int>;

inline size_t position_of(int label, const Labels& labels) {
  return std::ranges::find(labels, label) - labels.begin();
}

inline bool is_among(int label, const Labels& labels) {
  return position_of(label, labels) < labels.size();
}

inline Labels only(Labels labels, const Labels& these) {
  std::erase_if(labels, [&](int label) { return !is_among(label, these); });
  return labels;
}

inline Labels without(Labels labels, const Labels& these) {
  std::erase_if(labels, [&](int label) { return is_among(label, these); });
  return labels;
}

inline Labels joined(Labels first, const Labels& second) {
  for (const int label : without(second, first)) first.push_back(label);
  return first;
}

}  // namespace weft::detail
