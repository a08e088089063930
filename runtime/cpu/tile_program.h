#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/tile_steps.h>

namespace weft::detail::cpu {

/// A stage, ready to run on one tile at a time: as generated code where it can, and otherwise as
/// one precompiled loop after another. Both give the same bits.
class TileProgram {
 public:
  /// The elements of a tile whose registers fit L1.
  static int64_t capacity(const Stage& stage);
  /// More, if all values will stay in vector registers. No order of additions may depend on this.
  static int64_t capacity(const Stage& stage, int col_axis, const Target& target);

  /// The stage's views have the axes of `tiling`. `core_stride` is the row stride of the core's
  /// tile.
  TileProgram(Stage stage, const Tiling& tiling, const Target& target, int64_t core_stride = 0);

  int64_t scratch_bytes() const { return scratch_bytes_; }
  /// Simple operations per element.
  int64_t work() const { return program_.work; }

  /// Runs on the tile at `index`. Returns the stage's result, with column stride 1.
  Tile run(const Frame& frame, std::byte* scratch, const Index& index, int64_t rows, int64_t cols,
           std::byte* core = nullptr) const;

 private:
  TileSteps program_;
  const CodeStore* code_;
  int64_t cols_;
  int64_t table_offset_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace weft::detail::cpu
