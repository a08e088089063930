#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// The gradients that arrive at one node. Those of a half type add up in f32 and are narrowed once,
/// since a bf16 sum of ones stops growing at 256.
class GradientSum {
 public:
  bool has_value() const { return sum_.has_value(); }
  void add(const Node& part);
  /// In the dtype of the parts, or empty if there are none. It is the same node until the next
  /// part.
  const Node& total();

 private:
  Node sum_;
  DType dtype_ = DType::f32;
};

}  // namespace weft::detail
