#pragma once

#include <weft/graph/node.h>

#include <vector>

namespace weft {

/// A variable and its value after the step.
struct Update {
  Node variable;
  Node value;
};

/// Every read in a step sees the values from before it, whatever the order here.
using Updates = std::vector<Update>;

inline Updates& operator+=(Updates& updates, Updates more) {
  for (Update& update : more) updates.push_back(std::move(update));
  return updates;
}

inline Updates operator+(Updates updates, Updates more) {
  updates += std::move(more);
  return updates;
}

}  // namespace weft
