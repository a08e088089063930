// Ops compute half types in f32. A library may be faster with the halves, so those are offered
// first.
#pragma once

#include <weft/graph/compute_context.h>

namespace weft::detail {

/// Narrowing what was only widened costs nothing.
inline View in_dtype(ComputeContext& context, const View& view, DType dtype) {
  return view.dtype == dtype ? view : context.map(view.dims, Expr(view).cast(dtype));
}

/// Tries `offer(dtype)` with the dtype that the user gave, and then with the op's own. Returns the
/// first result of the one that is taken, in the op's dtype.
template <class MakeOffer>
std::optional<View> first_taken(ComputeContext& context, DType given, const MakeOffer& offer) {
  const DType own = context.output_dtype();
  std::optional<std::vector<View>> results = offer(given);
  if (!results && given != own) results = offer(own);
  if (!results) return std::nullopt;
  return in_dtype(context, results->front(), own);
}

}  // namespace weft::detail
