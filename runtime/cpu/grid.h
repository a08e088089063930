#pragma once

#include <weft/graph/memory.h>
#include <weft/graph/shape.h>

#include <algorithm>
#include <array>

namespace weft::detail::cpu {

/// A position in a loop nest. Merged axes have at least 2 elements each, and a nest at most 2^56.
using Index = std::array<int64_t, 60>;

/// How a nest is cut into tiles: `rows` x `cols` along two of its axes, and 1 along the others.
struct Tiling {
  Extents dims;
  int row_axis;
  int col_axis;
  int64_t rows;
  int64_t cols;

  int64_t step(int axis) const { return axis == col_axis ? cols : axis == row_axis ? rows : 1; }
  int64_t rows_at(const Index& at) const { return std::min(rows, dims[row_axis] - at[row_axis]); }
  int64_t cols_at(const Index& at) const { return std::min(cols, dims[col_axis] - at[col_axis]); }
};

/// The size of the fewest equal pieces of at most about `limit`, as a multiple of `unit`.
inline int64_t even_piece(int64_t extent, int64_t limit, int64_t unit = 1) {
  return std::min(extent, round_up(ceil_div(extent, ceil_div(extent, limit)), unit));
}

/// Numbers the tiles along some of a nest's axes, the last axis fastest.
class Grid {
 public:
  Grid(const Tiling& tiling, const std::vector<int>& axes) {
    for (const int axis : axes) add(tiling, axis);
  }
  explicit Grid(const Tiling& tiling) {
    for (int axis = 0; axis < std::ssize(tiling.dims); ++axis) add(tiling, axis);
  }

  int64_t count() const { return count_; }

  /// Calls `visit()` for the tiles `[begin, end)`, with `index` at each one's corner.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, Index& index, const Visit& visit) const {
    int64_t rest = begin;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      index[axis->position] = rest == 0 ? 0 : rest % axis->tiles * axis->step;
      if (rest != 0) rest /= axis->tiles;
    }
    for (int64_t tile = begin; tile < end; ++tile) {
      visit();
      for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
        int64_t& coordinate = index[axis->position];
        coordinate += axis->step;
        if (coordinate < axis->tiles * axis->step) break;
        coordinate = 0;
      }
    }
  }

 private:
  struct Axis {
    int position;
    int64_t step;
    int64_t tiles;
  };

  void add(const Tiling& tiling, int axis) {
    axes_.push_back({axis, tiling.step(axis), ceil_div(tiling.dims[axis], tiling.step(axis))});
    count_ *= axes_.back().tiles;
  }

  std::vector<Axis> axes_;
  int64_t count_ = 1;
};

}  // namespace weft::detail::cpu
