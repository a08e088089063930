#pragma once

#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>

namespace weft::detail {

inline void require_indices(DType dtype, std::string_view what) {
  if (!is_integer(dtype)) fail("{} must be integers, not {}; use cast", what, dtype);
}

/// `values` as i64, contiguous. The step fails unless all lie in `[low, end)`.
inline View checked_in_range(ComputeContext& context, const View& values, int64_t low, int64_t end,
                             std::string_view what) {
  const Expr value = Expr(values).cast(DType::i64);
  return context.checked(values, value >= low && value < end,
                         fmt::format("the {} {{}} is outside [{}, {})", what, low, end));
}

}  // namespace weft::detail
