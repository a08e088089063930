// Running sums and products. Integers and booleans give i64, and f32 runs in f64.
#pragma once

#include <weft/ops/arguments.h>

#include <optional>

namespace weft {

struct CumulativeOptions {
  bool exclusive = false;  ///< Leaves out each element itself.
  bool reverse = false;    ///< Runs from the last element to the first.
  std::optional<DType> dtype = {};
};

Node cumsum(const Operand& x, const Size& axis, const CumulativeOptions& options = {});
Node cumprod(const Operand& x, const Size& axis, const CumulativeOptions& options = {});

/// Over the flattened tensor.
Node cumsum(const Operand& x);
Node cumprod(const Operand& x);

}  // namespace weft
