// The GEMM driver. It cuts the result into blocks, has each multiplied into scratch, and runs the
// fused map on it while it is still in cache.
#include <weft/runtime/cpu/gemm.h>
#include <weft/runtime/cpu/tile_program.h>

#include <numeric>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kMaxBlockRows = 264;
constexpr int64_t kMaxBlockCols = 256;
// Multiply-adds that cost as much as one simple operation of a map.
constexpr int64_t kProductsPerOperation = 2;

// (A B)' = B' A', so a result that is stored transposed is computed transposed.
void orient(Kernel& kernel) {
  const View& stored = kernel.after.stores[0].view;
  const int rank = stored.rank();
  if (stored.strides[rank - 2] != 1 || stored.strides[rank - 1] <= 1) return;
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 2], order[rank - 1]);
  for_each_view(kernel, [&](View& view) { view = view.transpose(order); });
  std::swap(kernel.operands[0], kernel.operands[1]);
  std::swap(kernel.after.dims[rank - 2], kernel.after.dims[rank - 1]);
}

// No element's value depends on the blocks, so they alone may follow the number of threads.
Tiling choose_blocks(Kernel& kernel, const Gemm& gemm, int threads) {
  orient(kernel);
  const Extents& dims = kernel.after.dims;
  const int col_axis = static_cast<int>(dims.size()) - 1;
  const int64_t rows = dims[col_axis - 1];
  const int64_t cols = dims[col_axis];
  const int64_t batches = element_count(dims) / (rows * cols);
  const int64_t work = element_count(dims) * kernel.operands[0].dims.back() / kProductsPerOperation;
  const int64_t shares = std::clamp<int64_t>(work / ThreadPool::kWorthForking, 1, threads);
  int64_t down = ceil_div(rows, kMaxBlockRows);
  int64_t across = ceil_div(cols, kMaxBlockCols);
  const auto is_balanced = [&] {
    const int64_t blocks = batches * down * across;
    return blocks % shares == 0 || blocks >= 8 * shares;
  };
  while (!is_balanced()) {
    const bool can_narrow = cols / (across + 1) >= gemm.register_cols;
    const bool can_shorten = rows / (down + 1) >= gemm.register_rows;
    if (!can_narrow && !can_shorten) break;
    // Each cut across the rows packs B once more, which costs more than reading A again.
    ++(can_narrow && (!can_shorten || 2 * cols / across >= rows / down) ? across : down);
  }
  return {dims, col_axis - 1, col_axis,
          std::min(rows, round_up(ceil_div(rows, down), gemm.register_rows)),
          std::min(cols, round_up(ceil_div(cols, across), gemm.register_cols))};
}

class MatmulKernel final : public CpuKernel {
 public:
  MatmulKernel(Kernel& kernel, const Target& target)
      : element_bytes_(size_of(kernel.operands[0].dtype)),
        gemm_(gemm_for(kernel.operands[0].dtype)),
        blocks_(choose_blocks(kernel, gemm_, target.threads)),
        grid_(blocks_),
        a_(kernel.operands[0]),
        b_(kernel.operands[1]),
        depth_(a_.dims.back()),
        stride_(round_up(blocks_.cols, gemm_.register_cols)),
        strip_rows_(std::clamp<int64_t>(TileProgram::capacity(kernel.after) / blocks_.cols, 1,
                                        blocks_.rows)),
        epilogue_(std::move(kernel.after),
                  {blocks_.dims, blocks_.row_axis, blocks_.col_axis, strip_rows_, blocks_.cols},
                  target.buffers, stride_),
        work_(element_count(blocks_.dims) * (depth_ / kProductsPerOperation + epilogue_.work())) {}

  int64_t scratch_bytes() const override {
    return block_bytes() +
           std::max(gemm_.scratch_bytes(blocks_.rows, depth_), epilogue_.scratch_bytes());
  }

  void run(const Frame& frame) const override {
    frame.parallel_for(grid_.count(), work_, [&](int64_t begin, int64_t end, std::byte* scratch) {
      Index index;
      grid_.for_each(begin, end, index, [&] { run_block(frame, scratch, index); });
    });
  }

 private:
  int64_t block_bytes() const { return round_up(blocks_.rows * stride_ * element_bytes_); }

  // An operand from the block's corner on; along `depth_axis` it starts at 0.
  Tile operand(const Frame& frame, const View& view, const Index& index, int depth_axis) const {
    int64_t offset = view.offset;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (axis != depth_axis) offset += index[axis] * view.strides[axis];
    }
    return {frame.buffers[view.buffer] + offset * element_bytes_, view.strides[blocks_.row_axis],
            view.strides[blocks_.col_axis]};
  }

  void run_block(const Frame& frame, std::byte* block, Index& index) const {
    std::byte* const scratch = block + block_bytes();
    const int64_t rows = blocks_.rows_at(index);
    const int64_t cols = blocks_.cols_at(index);
    gemm_.multiply({block, stride_, 1}, operand(frame, a_, index, blocks_.col_axis),
                   operand(frame, b_, index, blocks_.row_axis), rows, cols, depth_, scratch);
    const int64_t top = index[blocks_.row_axis];
    for (int64_t row = 0; row < rows; row += strip_rows_) {
      index[blocks_.row_axis] = top + row;
      epilogue_.run(frame, scratch, index, std::min(strip_rows_, rows - row), cols,
                    block + row * stride_ * element_bytes_);
    }
    index[blocks_.row_axis] = top;
  }

  int64_t element_bytes_;
  Gemm gemm_;
  Tiling blocks_;
  Grid grid_;
  View a_;
  View b_;
  int64_t depth_;
  int64_t stride_;
  int64_t strip_rows_;
  TileProgram epilogue_;
  int64_t work_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Matmul& /*core*/, Kernel& kernel, const Target& target) {
  return std::make_unique<MatmulKernel>(kernel, target);
}

}  // namespace weft::detail::cpu
