#pragma once

#include <cstdint>

namespace weft::detail {

/// Of any shape or view. Leaves room to multiply by an element size and to add offsets.
constexpr int64_t kMostElements = int64_t{1} << 56;

}  // namespace weft::detail
