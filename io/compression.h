#pragma once

#include <cstdint>

namespace weft::detail {

/// Deflate cannot shrink data by more than this.
constexpr int64_t kBestCompression = 1032;
/// Real data shrinks 2 to 10 times. A small file that would fill memory is refused unread.
constexpr int64_t kMaxExpansion = 100;

}  // namespace weft::detail
