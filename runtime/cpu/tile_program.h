#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/grid.h>
#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

/// The loop for a cast or a function in `code`.
TileLoop loop_for(const Instruction& instruction, std::span<const Instruction> code);

/// A stage as a list of vector loops over one tile. Values stay in scratch registers that fit L1,
/// and operands are read and written where they lie whenever their strides allow.
class TileProgram {
 public:
  /// The elements of a tile whose registers fit L1.
  static int64_t capacity(const Stage& stage);

  /// The stage's views have the axes of `tiling`. `core_stride` is the row stride of the core's
  /// tile.
  TileProgram(Stage stage, const Tiling& tiling, const std::vector<Buffer>& buffers,
              int64_t core_stride = 0);

  int64_t scratch_bytes() const { return scratch_bytes_; }
  /// Simple operations per element.
  int64_t work() const { return work_; }

  /// Runs on the tile at `index`. Returns the stage's result, with column stride 1.
  Tile run(const Frame& frame, std::byte* scratch, const Index& index, int64_t rows, int64_t cols,
           std::byte* core = nullptr) const;

 private:
  friend class TileCompiler;

  struct Place {
    enum class Kind : uint8_t { memory, iota, constant, core, scratch };

    Kind kind;
    int64_t element_bytes;
    int64_t row_stride = 0;
    int64_t col_stride = 0;
    int buffer = -1;
    int64_t offset = 0;  ///< In elements; for scratch in bytes.
    Extents strides = {};
    uint64_t bits = 0;
  };

  struct Step {
    TileLoop loop;
    std::array<int, 4> places;  ///< The output first.
    bool as_one_row;  ///< Whether the rows of a whole tile follow each other in all places.
  };

  std::vector<Place> places_;
  std::vector<Step> steps_;
  int64_t cols_;
  int result_ = -1;
  int64_t table_offset_ = 0;
  int64_t scratch_bytes_ = 0;
  int64_t work_ = 0;
};

}  // namespace weft::detail::cpu
