#pragma once

#include <weft/runtime/cpu/generator/code_store.h>
#include <weft/runtime/cpu/product/epilogue.h>
#include <weft/runtime/cpu/product/flat_axes.h>
#include <weft/runtime/cpu/product/gemm.h>

namespace weft::detail::cpu {

/// Some rows of a block of a product, in one pass.
struct ProductStrip {
  Tile sums;  ///< Where they wait between passes.
  bool adds;
  LeftFactor left;
  Panels panels;
  int64_t cols;
  std::array<MemoryRows, 2> ahead;  ///< What to fetch meanwhile.
  const Epilogue::Block* finished;  ///< Null unless the map is to run.
};

/// What `Gemm::multiply` and an Epilogue do in turn, as one piece of generated code with the same
/// bits. The sums never go to a strip, and the map's reads and writes overlap the arithmetic.
class GeneratedProduct {
 public:
  /// For a product of f32 with so many columns, whose `map` may be null. It is empty unless all of
  /// that can be generated. The rows of a panel lie `step_bytes` apart.
  static std::optional<GeneratedProduct> of(const Stage* map, int batch_axes, int64_t cols,
                                            int64_t step_bytes, const Gemm& gemm,
                                            const Target& target);

  /// Generates what a strip of so many rows needs.
  void prepare_for(int64_t rows);

  int64_t scratch_bytes() const;
  /// Of the map, in simple operations per element.
  int64_t work() const { return work_; }

  void run(const Frame& frame, std::byte* scratch, const ProductStrip& strip) const;

 private:
  // Where one of the map's pointers starts.
  struct Operand {
    View view;
    FlatAxes rows;
  };

  GeneratedProduct(CodeStore& code, int batch_axes, const Gemm& gemm)
      : code_(&code), batch_axes_(batch_axes), gemm_(gemm), positions_(gemm.register_rows + 1) {}

  bool take_map(Stage map, const Target& target);
  void run_blocks(const ProductStrip& strip, ProductCall& call) const;
  void point_at(const Frame& frame, const Epilogue::Block& block, int64_t* tables,
                ProductCall& call) const;

  CodeStore* code_;
  int batch_axes_;
  Gemm gemm_;
  ProductProgram program_;
  std::vector<std::optional<Operand>> operands_;  // None for the sums.
  std::vector<int64_t> positions_;                // Of the code, by the rows of its blocks.
  int64_t most_rows_ = 0;
  int64_t work_ = 0;
};

}  // namespace weft::detail::cpu
