#pragma once

#include <weft/runtime/cpu/product/lookahead.h>
#include <weft/runtime/cpu/tile_program.h>

namespace weft::detail::cpu {

/// The fused map of a product. Its rows may span several axes, which count as one here.
class Epilogue {
 public:
  /// A part of the result.
  struct Block {
    const Index& batch;  ///< Only the batch axes count.
    int64_t row;
    int64_t rows;
    int64_t col;
  };

  /// Blocks have up to `rows` rows, and `cols` columns unless they are the last. The rows of their
  /// sums lie `stride` apart.
  Epilogue(Stage stage, int batch_axes, int64_t rows, int64_t cols, int64_t stride,
           const Target& target);

  int64_t scratch_bytes() const { return program_.scratch_bytes(); }
  int64_t work() const { return program_.work(); }

  void run(const Frame& frame, std::byte* scratch, const Block& block, std::byte* sums) const;

  /// Adds the block's part of those operands that are too large to be in a cache.
  void look_ahead(const Frame& frame, const Block& block, Lookahead& ahead) const;

 private:
  void locate(const Block& block, int64_t row, Index& index) const;

  int batch_axes_;
  int64_t stride_bytes_;
  std::vector<View> large_operands_;
  Tiling tiles_;
  TileProgram program_;
};

}  // namespace weft::detail::cpu
