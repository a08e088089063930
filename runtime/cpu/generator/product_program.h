// What generated code does for a product: it adds up one block of sums after another in vector
// registers, and runs the fused map on each block straight away.
#pragma once

#include <weft/runtime/cpu/generator/lane_program.h>

#include <cstddef>
#include <limits>

// NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 sees a pointer in each defaulted `<=>`.
namespace weft::detail::cpu {

struct ProductProgram {
  static constexpr int kMostRows = 6;

  /// What one of the map's pointers stands for.
  struct Operand {
    bool is_sums = false;
    bool has_listed_rows = false;  ///< In place of evenly spaced ones.
    bool is_large = false;         ///< So that it is fetched while the sums are made.

    auto operator<=>(const Operand&) const = default;
  };

  LaneProgram map;  ///< Empty if no call finishes.
  std::vector<Operand> operands;
  int rows = 0;            ///< Of a block.
  int vectors = 0;         ///< In a row of a block, and so of a panel.
  int last_cols = 0;       ///< Of a last panel that is not whole.
  int bytes_per_step = 0;  ///< From one row of a panel to the next.
  bool has_pairs = false;  ///< As in Gemm.

  auto operator<=>(const ProductProgram&) const = default;
};

/// The arguments of one run. It leaves them at the rows below its own.
struct ProductCall {
  static constexpr int kMostOperands = 16;
  static constexpr int kDepthPerFetch = 4;
  static constexpr int kLinesPerFetch = 2;

  /// Rows of memory that a later call needs. Each fetch moves on by `step` bytes.
  struct Ahead {
    intptr_t next = 0;
    intptr_t row_end = std::numeric_limits<intptr_t>::max();
    int64_t gap = 0;  ///< From the end of a row to the start of the next.
    int64_t stride = 0;
    int64_t step = 0;
  };

  struct Operand {
    std::byte* start;
    const int64_t* row_offsets;  ///< In elements, if they are listed.
  };

  // As in LeftFactor.
  const std::byte* left;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t depth;
  /// Of `depth_offsets`, between the fetches of two rows of the map's operands: whole multiples of
  /// `kDepthPerFetch` steps, of which the depth has at least one for each row.
  int64_t stretch_bytes;

  const std::byte* panels;
  int64_t panel_bytes;
  int64_t cols;
  int64_t blocks;  ///< Below each other.

  /// Where sums wait between passes, in rows that are padded to whole vectors.
  std::byte* sums;
  int64_t sums_row_bytes;
  bool adds;      ///< Whether it adds those that wait.
  bool finishes;  ///< Whether it runs the map, or else leaves its sums waiting.

  Ahead ahead;
  Operand operands[kMostOperands];
};

using GeneratedBlocks = void (*)(ProductCall* call);

}  // namespace weft::detail::cpu
// NOLINTEND(modernize-use-nullptr)
