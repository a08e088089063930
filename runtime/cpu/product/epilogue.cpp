#include <weft/graph/view_algebra.h>
#include <weft/runtime/cpu/product/epilogue.h>

namespace weft::detail::cpu {
namespace {

int64_t bytes_of_core(const Stage& stage) {
  return size_of(std::ranges::find(stage.code, Instruction::Kind::core, &Instruction::kind)->dtype);
}

std::vector<View> large_operands_of(const Stage& stage, const Target& target) {
  constexpr int64_t kLargeBytes = 1 << 20;
  std::vector<View> large;
  for (const View& view : stage.loads) {
    const bool is_large = view.size() * size_of(view.dtype) >= kLargeBytes && !is_broadcast(view) &&
                          target.buffers[view.buffer].kind != Buffer::Kind::iota;
    if (is_large && view.strides.back() == 1) large.push_back(view);
  }
  return large;
}

Tiling epilogue_tiles(const Stage& stage, int64_t rows, int64_t cols, const Target& target) {
  const int col_axis = static_cast<int>(stage.dims.size()) - 1;
  const int64_t fitting = TileProgram::capacity(stage, col_axis, target) / cols;
  return {stage.dims, col_axis - 1, col_axis, std::clamp<int64_t>(fitting, 1, rows), cols};
}

}  // namespace

Epilogue::Epilogue(Stage stage, int batch_axes, int64_t rows, int64_t cols, int64_t stride,
                   const Target& target)
    : batch_axes_(batch_axes),
      stride_bytes_(stride * bytes_of_core(stage)),
      large_operands_(large_operands_of(stage, target)),
      tiles_(epilogue_tiles(stage, rows, cols, target)),
      program_(std::move(stage), tiles_, target, stride) {}

void Epilogue::locate(const Block& block, int64_t row, Index& index) const {
  std::copy_n(block.batch.begin(), batch_axes_, index.begin());
  index[tiles_.col_axis] = block.col;
  for (int axis = tiles_.row_axis; axis > batch_axes_; row /= tiles_.dims[axis--]) {
    index[axis] = row % tiles_.dims[axis];
  }
  index[batch_axes_] = row;
}

void Epilogue::run(const Frame& frame, std::byte* scratch, const Block& block,
                   std::byte* sums) const {
  Index index;
  for (int64_t done = 0; done < block.rows;) {
    locate(block, block.row + done, index);
    const int64_t rows = std::min(tiles_.rows_at(index), block.rows - done);
    program_.run(frame, scratch, index, rows, tiles_.cols_at(index), sums + done * stride_bytes_);
    done += rows;
  }
}

// Rows that span several axes are taken for evenly spaced, which at worst fetches a few in vain.
void Epilogue::look_ahead(const Frame& frame, const Block& block, Lookahead& ahead) const {
  if (large_operands_.empty()) return;
  Index index;
  locate(block, block.row, index);
  for (const View& view : large_operands_) {
    const int64_t bytes = size_of(view.dtype);
    ahead.add({frame.address(view, index.data(), bytes), tiles_.cols_at(index) * bytes, block.rows,
               view.strides[tiles_.row_axis] * bytes});
  }
}

}  // namespace weft::detail::cpu
