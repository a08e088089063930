#pragma once

#include <weft/graph/view.h>

#include <algorithm>

namespace weft::detail::cpu {

/// Neighbouring axes of a view, counted as one in row-major order.
class FlatAxes {
 public:
  FlatAxes(const View& view, int first, int end) {
    for (int axis = end - 1; axis >= first; --axis) {
      const Run next{view.dims[axis], view.strides[axis]};
      if (next.length == 1) continue;
      count_ *= next.length;
      if (!runs_.empty() && next.stride == runs_.back().stride * runs_.back().length) {
        runs_.back().length *= next.length;
      } else {
        runs_.push_back(next);
      }
    }
    if (runs_.empty()) runs_.push_back({1, 0});
  }

  int64_t count() const { return count_; }
  /// Whether one stride, `inner_stride`, leads from each element to the next.
  bool is_even() const { return runs_.size() == 1; }
  int64_t inner_stride() const { return runs_[0].stride; }

  /// Writes the offsets of `count` elements, from `first` on.
  void offsets(int64_t first, int64_t count, int64_t* out) const {
    const auto [length, stride] = runs_[0];
    for (const int64_t end = first + count; first < end;) {
      const int64_t inner = is_even() ? first : first % length;
      int64_t offset = inner * stride;
      int64_t outer = first - inner;
      for (size_t run = 1; run < runs_.size(); ++run) {
        outer /= runs_[run - 1].length;
        offset += outer % runs_[run].length * runs_[run].stride;
      }
      const int64_t piece = std::min(length - inner, end - first);
      for (int64_t i = 0; i < piece; ++i, offset += stride) *out++ = offset;
      first += piece;
    }
  }

 private:
  struct Run {
    int64_t length;
    int64_t stride;
  };

  std::vector<Run> runs_;  // Innermost first.
  int64_t count_ = 1;
};

}  // namespace weft::detail::cpu
