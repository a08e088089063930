#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/grid.h>
#include <weft/runtime/cpu/reduce_loops.h>

namespace weft::detail::cpu {

constexpr int64_t kMergesInTurn = 32;  ///< More partial results than this merge pairwise.
constexpr int64_t kWantedTasks = 32;

/// How a reduction is cut into tiles, along one kept and one reduced axis.
struct ReduceStrategy {
  Tiling tiling;
  bool by_rows;  // Whether a tile's rows are the outputs, and not its columns.
  std::vector<int> kept;
  std::vector<int> reduced;

  int64_t outputs() const { return by_rows ? tiling.rows : tiling.cols; }
  int64_t outputs_at(const Index& at) const {
    return by_rows ? tiling.rows_at(at) : tiling.cols_at(at);
  }
  /// For the epilogue, a group's outputs are one row.
  Tiling output_tiling() const {
    const auto [lane, step] = by_rows ? std::pair(tiling.row_axis, tiling.col_axis)
                                      : std::pair(tiling.col_axis, tiling.row_axis);
    return {tiling.dims, step, lane, 1, outputs()};
  }
};

/// Merges the kernel's axes, rewriting its views, and tiles them. It goes by shapes alone.
ReduceStrategy choose_strategy(const Reduce& core, Kernel& kernel, const Target& target,
                               const ReduceLoops& loops);

/// A few columns do not fill whole vectors, but so many of their rows side by side do.
int64_t rows_side_by_side(int64_t cols, const ReduceLoops& loops);

}  // namespace weft::detail::cpu
