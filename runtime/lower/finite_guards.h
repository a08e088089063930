// ExecutorOptions::check_finite. A step only guards its results, so it keeps its fused kernels.
#pragma once

#include <weft/runtime/lower/signature.h>

namespace weft::detail {

// The worst that a value holds.
constexpr int32_t kFinite = 0;
constexpr int32_t kInfinite = 1;
constexpr int32_t kNan = 2;

/// An i32 scalar that is one of those.
Node worst_of(const Node& node);

/// The same function, but one that throws NonFiniteResult if an output or an update is not finite.
Signature with_finite_guards(const Signature& signature);

}  // namespace weft::detail
