#pragma once

#include <weft/runtime/cpu/product/matmul_strategy.h>
#include <weft/runtime/cpu/product/packed_factor.h>

namespace weft::detail::cpu {

/// A stretch of a product's depth.
struct DepthPass {
  int64_t first;
  int64_t depth;
  bool is_first;
  bool is_last;

  /// Where the next pass starts, of this block or else of the next.
  int64_t next_first() const { return is_last ? 0 : first + depth; }
};

/// Gives each block of a product its part of the right factor, as panels. They were packed by
/// another kernel or in an earlier step of a loop, or are the factor's own rows, or are packed now.
class RightPanels {
 public:
  RightPanels(const Matmul& core, const View& factor, const Gemm& gemm,
              const MatmulStrategy& strategy, const Target& target);

  int64_t scratch_bytes() const;
  /// The bytes from one row of a panel to the next, for a reader that takes any. A factor whose
  /// rows are so few or so close that packing would not pay then stands for its panels.
  int64_t step_for_any_reader() const;
  /// Says that the reader is such a one.
  void read_in_place_if_possible() { is_in_place_ = can_stay_in_place(); }

  /// Comes before the blocks.
  void begin(const Frame& frame) const;
  /// For the block at `index`.
  Panels of(const Frame& frame, std::byte* scratch, const Index& index,
            const DepthPass& pass) const;
  /// What the next pass reads, or else the next block, unless that is expected in the cache.
  MemoryRows next(const Frame& frame, const Index& index, const DepthPass& pass) const;

 private:
  bool can_stay_in_place() const;
  Panels packed_from(const Frame& frame, const Index& index, int64_t first, int64_t col) const;
  const std::byte* column_at(const Frame& frame, const Index& index, int64_t col) const;

  View factor_;
  int batch_axes_;
  FlatAxes depth_;
  int64_t bytes_;  // Of a packed element.
  const Gemm& gemm_;
  const MatmulStrategy& strategy_;
  const Tiling& blocks_;
  WholePanels whole_;
  bool is_packed_;  // By another kernel.
  mutable std::optional<LoopMemory::Share> kept_;
  bool is_in_place_ = false;
};

}  // namespace weft::detail::cpu
