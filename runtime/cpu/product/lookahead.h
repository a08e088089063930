#pragma once

#include <weft/graph/memory.h>

#include <cstddef>

namespace weft::detail::cpu {

/// Stretches of memory that lie `stride` bytes apart.
struct MemoryRows {
  const std::byte* start = nullptr;
  int64_t row_bytes = 0;
  int64_t count = 0;
  int64_t stride = 0;

  int64_t bytes() const { return count * row_bytes; }
  /// The share of them that goes with `[first, end)` of `total`.
  MemoryRows share(int64_t first, int64_t end, int64_t total) const {
    if (count == 0) return {};
    const int64_t top = count * first / total;
    return {start + top * stride, row_bytes, count * end / total - top, stride};
  }
};

/// Memory that is needed soon. A product asks for it a few lines at a time between its
/// multiply-adds, so that the wait for memory and the arithmetic overlap.
class Lookahead {
 public:
  /// A register block calls `advance` after so many steps along the depth.
  static constexpr int64_t kDepthPerAdvance = 32;

  /// What there is no room for is left out.
  void add(const MemoryRows& rows) {
    if (count_ == kMostRegions || rows.count <= 0 || rows.row_bytes <= 0) return;
    const auto address = reinterpret_cast<intptr_t>(rows.start);
    const int64_t lines = ceil_div(rows.row_bytes + address % kAlignment, kAlignment);
    regions_[count_++] = {address, lines, rows.count, rows.stride};
    lines_ += lines * rows.count;
  }

  /// Spreads what was added over a product of these many register blocks, of this depth.
  void spread_over(int64_t blocks, int64_t depth) {
    constexpr int64_t kMostLinesAtOnce = 24;
    const int64_t advances = blocks * ceil_div(depth, kDepthPerAdvance);
    lines_ = lines_ == 0 ? 0 : ceil_div(lines_, advances);
    lines_ = lines_ < kMostLinesAtOnce ? lines_ : kMostLinesAtOnce;
  }

  [[gnu::always_inline]] void advance() {
    for (int64_t lines = lines_; lines > 0; --lines) {
      if (next_ == row_end_ && !start_row()) return;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond any object.
      __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
      next_ += kAlignment;
    }
  }

 private:
  static constexpr int kMostRegions = 6;

  struct Region {
    intptr_t start;
    int64_t lines_in_row;
    int64_t rows;
    int64_t stride;
  };

  [[gnu::always_inline]] bool start_row() {
    if (current_ == count_) {
      lines_ = 0;
      return false;
    }
    Region& region = regions_[current_];
    next_ = region.start;
    row_end_ = next_ + region.lines_in_row * kAlignment;
    region.start += region.stride;
    if (--region.rows == 0) ++current_;
    return true;
  }

  Region regions_[kMostRegions];
  int count_ = 0;
  int current_ = 0;
  int64_t lines_ = 0;  // In all, and once they are spread, for each advance.
  intptr_t next_ = 0;
  intptr_t row_end_ = 0;
};

}  // namespace weft::detail::cpu
