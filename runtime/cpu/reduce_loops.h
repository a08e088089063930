#pragma once

#include <weft/graph/compute_context.h>
#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

/// Partial results of neighbouring outputs. Each plane has room for one more vector than it needs.
struct Partials {
  std::byte* data;
  int64_t plane_bytes;
  int64_t count = 0;  ///< The inputs that each has seen. At 0 they hold nothing yet.
};

/// The rows that `fold_columns` reads side by side, and adds to the partials as one.
constexpr int64_t kColumnStreams = 8;

struct ReduceLoops {
  /// Adds a tile with column stride 1 to `partials`, but leaves their count to the caller.
  using Fold = void (*)(const Tile& tile, int64_t rows, int64_t cols, const Partials& partials);

  int planes;
  int64_t lanes;
  Fold fold_rows;     ///< One output for each row.
  Fold fold_columns;  ///< One output for each column.
  void (*merge)(const Partials& into, const Partials& from, int64_t outputs);
  /// Leaves the results in the first plane.
  void (*finish)(const Partials& partials, int64_t outputs);
};

}  // namespace weft::detail::cpu
