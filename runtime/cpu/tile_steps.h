// A stage as a list of vector loops over one tile. Values stay in scratch registers that fit L1,
// and operands are read and written where they lie whenever their strides allow.
#pragma once

#include <weft/runtime/cpu/grid.h>
#include <weft/runtime/cpu/tile.h>
#include <weft/runtime/ir/stage.h>

namespace weft::detail::cpu {

/// Shorter rows would waste the vector loops, so such a tile is packed and run as one row.
constexpr int64_t kShortRow = 32;

struct TilePlace {
  enum class Kind : uint8_t { memory, iota, constant, core, scratch };

  Kind kind;
  int64_t element_bytes;
  int64_t row_stride = 0;
  int64_t col_stride = 0;
  int buffer = -1;
  int64_t offset = 0;  ///< In elements; for scratch in bytes, once that is laid out.
  Extents strides = {};
  uint64_t bits = 0;
};

struct TileStep {
  TileLoop loop;              ///< Null for generated code.
  std::array<int, 4> places;  ///< The output first.
  int operands;
  bool as_one_row;           ///< Whether the rows of a whole tile follow each other in all places.
  int value = -1;            ///< The instruction that it computes; none for a copy.
  int64_t generated_at = 0;  ///< The position of its code.

  std::span<const int> places_read() const { return std::span(places).subspan(1, operands); }
};

struct TileSteps {
  std::vector<TilePlace> places;
  std::vector<TileStep> steps;
  int result = -1;   ///< The place of the stage's result.
  int64_t work = 0;  ///< Simple operations per element.
};

/// The loop for a cast or a function in `code`.
TileLoop loop_for(const Instruction& instruction, std::span<const Instruction> code);

/// The stage's views have the axes of `tiling`, and it has no add-to stores. `core_stride` is the
/// row stride of the core's tile. With `absorbs_products`, one step may compute `a * b + c`.
TileSteps tile_steps_of(const Stage& stage, const Tiling& tiling,
                        const std::vector<Buffer>& buffers, int64_t core_stride,
                        bool absorbs_products);

}  // namespace weft::detail::cpu
