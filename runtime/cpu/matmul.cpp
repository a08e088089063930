// The GEMM driver. It cuts the result into blocks, has each multiplied into scratch, and runs the
// fused map on it while it is still in cache. A small result of a long sum is summed in parts.
#include <weft/runtime/cpu/flat_axes.h>
#include <weft/runtime/cpu/gemm.h>
#include <weft/runtime/cpu/tile_program.h>

#include <bit>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kMaxBlockRows = 264;
constexpr int64_t kMaxBlockCols = 256;
constexpr int64_t kMaxParts = 16;
// Multiply-adds that cost as much as one simple operation of a map.
constexpr int64_t kProductsPerOperation = 2;

// (A B)' = B' A', so a result that is stored transposed is computed transposed.
Kernel& oriented(Kernel& kernel) {
  const View& stored = kernel.after.stores[0].view;
  const int rank = stored.rank();
  if (kernel.operands[0].rank() == rank && stored.strides[rank - 2] == 1 &&
      stored.strides[rank - 1] > 1) {
    for_each_view(kernel, [&](View& view) { view = view.move_axis(rank - 2, rank - 1); });
    std::swap(kernel.operands[0], kernel.operands[1]);
    std::swap(kernel.after.dims[rank - 2], kernel.after.dims[rank - 1]);
  }
  return kernel;
}

// The parts decide the order of the additions, so they follow the shape alone.
int64_t count_parts(const Extents& dims, int64_t depth) {
  const int64_t rows = dims[dims.size() - 2];
  const int64_t batches = element_count(dims) / (rows * dims.back());
  const int64_t most =
      std::min(kMaxParts / batches, depth / std::max({Gemm::kMaxDepth, 2 * rows, 2 * dims.back()}));
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(most, 1))));
}

// No element's value depends on the blocks, so they alone may follow the number of threads.
Tiling choose_blocks(const Extents& dims, int64_t depth, int64_t parts, const Gemm& gemm,
                     int threads) {
  const int col_axis = static_cast<int>(dims.size()) - 1;
  const int64_t rows = dims[col_axis - 1];
  const int64_t cols = dims[col_axis];
  const int64_t products = element_count(dims) / (rows * cols) * parts;
  const int64_t work = element_count(dims) * depth / kProductsPerOperation;
  const int64_t shares = std::clamp<int64_t>(work / ThreadPool::kWorthForking, 1, threads);
  int64_t down = ceil_div(rows, kMaxBlockRows);
  int64_t across = ceil_div(cols, kMaxBlockCols);
  const auto is_balanced = [&] {
    const int64_t blocks = products * down * across;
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
  MatmulKernel(const Matmul& core, Kernel& kernel, const Target& target)
      : a_(kernel.operands[0]),
        b_(kernel.operands[1]),
        batch_axes_(b_.rank() - core.depth_axes - 1),
        a_rows_(a_, batch_axes_, a_.rank() - core.depth_axes),
        a_depth_(a_, a_.rank() - core.depth_axes, a_.rank()),
        b_depth_(b_, batch_axes_, b_.rank() - 1),
        element_bytes_(size_of(a_.dtype)),
        gemm_(gemm_for(a_.dtype)),
        parts_(count_parts(kernel.after.dims, a_depth_.count())),
        depth_per_pass_(even_piece(ceil_div(a_depth_.count(), parts_), Gemm::kMaxDepth, 16)),
        blocks_(choose_blocks(kernel.after.dims, a_depth_.count(), parts_, gemm_, target.threads)),
        grid_(blocks_),
        stride_(round_up(blocks_.cols, gemm_.register_cols)),
        strip_rows_(std::clamp<int64_t>(TileProgram::capacity(kernel.after) / blocks_.cols, 1,
                                        blocks_.rows)),
        epilogue_(std::move(kernel.after),
                  {blocks_.dims, blocks_.row_axis, blocks_.col_axis, strip_rows_, blocks_.cols},
                  target.buffers, stride_),
        work_(element_count(blocks_.dims) *
              (a_depth_.count() / kProductsPerOperation + epilogue_.work())) {}

  int64_t scratch_bytes() const override {
    const int64_t multiplying = tables_bytes() + gemm_.scratch_bytes(blocks_.rows, depth_per_pass_);
    return block_bytes() + std::max(multiplying, epilogue_.scratch_bytes());
  }

  int64_t shared_bytes() const override {
    return parts_ == 1 ? 0 : parts_ * grid_.count() * block_bytes();
  }

  void run(const Frame& frame) const override {
    if (parts_ > 1) return run_in_parts(frame);
    frame.parallel_for(grid_.count(), work_, [&](int64_t begin, int64_t end, std::byte* scratch) {
      Index index;
      grid_.for_each(begin, end, index, [&] {
        multiply(frame, index, 0, scratch, scratch + block_bytes());
        finish(frame, index, scratch, scratch + block_bytes());
      });
    });
  }

 private:
  int64_t block_bytes() const { return round_up(blocks_.rows * stride_ * element_bytes_); }
  int64_t tables_bytes() const {
    return round_up((blocks_.rows + 2 * depth_per_pass_) * int64_t{sizeof(int64_t)});
  }

  void run_in_parts(const Frame& frame) const {
    const int64_t blocks = grid_.count();
    const auto saved = [&](int64_t task) { return frame.shared + task * block_bytes(); };
    frame.parallel_for(parts_ * blocks, work_, [&](int64_t task, int64_t end, std::byte* scratch) {
      for (Index index; task < end; ++task) {
        grid_.for_each(task % blocks, task % blocks + 1, index,
                       [&] { multiply(frame, index, task / blocks, saved(task), scratch); });
      }
    });
    const auto join_parts = [&](int64_t block, int64_t end, std::byte* scratch) {
      Index index;
      grid_.for_each(block, end, index, [&] {
        for (int64_t part = 1; part < parts_; ++part) {
          gemm_.add(saved(block), saved(part * blocks + block), blocks_.rows_at(index) * stride_);
        }
        finish(frame, index, saved(block++), scratch);
      });
    };
    frame.parallel_for(blocks, element_count(blocks_.dims) * (parts_ + epilogue_.work()),
                       join_parts);
  }

  const std::byte* batch_of(const Frame& frame, const View& view, const Index& index) const {
    int64_t offset = view.offset;
    for (int axis = 0; axis < batch_axes_; ++axis) offset += index[axis] * view.strides[axis];
    return frame.buffers[view.buffer] + offset * element_bytes_;
  }

  void multiply(const Frame& frame, const Index& index, int64_t part, std::byte* block,
                std::byte* scratch) const {
    auto* const a_rows = reinterpret_cast<int64_t*>(scratch);
    int64_t* const a_depth = a_rows + blocks_.rows;
    int64_t* const b_depth = a_depth + depth_per_pass_;
    const int64_t rows = blocks_.rows_at(index);
    const int64_t b_step = b_.strides.back();
    const Factors factors{
        batch_of(frame, a_, index),
        a_rows,
        a_depth,
        batch_of(frame, b_, index) + index[blocks_.col_axis] * b_step * element_bytes_,
        b_depth,
        b_step,
        a_rows_.is_even() && a_rows_.inner_stride() == 1 &&
            a_depth_.inner_stride() > gemm_.register_cols};
    a_rows_.offsets(index[blocks_.row_axis], rows, a_rows);
    const int64_t begin = a_depth_.count() * part / parts_;
    const int64_t end = a_depth_.count() * (part + 1) / parts_;
    for (int64_t k = begin; k < end; k += depth_per_pass_) {
      const int64_t depth = std::min(depth_per_pass_, end - k);
      a_depth_.offsets(k, depth, a_depth);
      b_depth_.offsets(k, depth, b_depth);
      gemm_.multiply({block, stride_, 1}, k > begin, factors, rows, blocks_.cols_at(index), depth,
                     scratch + tables_bytes());
    }
  }

  void finish(const Frame& frame, Index& index, std::byte* block, std::byte* scratch) const {
    const int64_t rows = blocks_.rows_at(index);
    const int64_t top = index[blocks_.row_axis];
    for (int64_t row = 0; row < rows; row += strip_rows_) {
      index[blocks_.row_axis] = top + row;
      epilogue_.run(frame, scratch, index, std::min(strip_rows_, rows - row),
                    blocks_.cols_at(index), block + row * stride_ * element_bytes_);
    }
    index[blocks_.row_axis] = top;
  }

  View a_;
  View b_;
  int batch_axes_;
  FlatAxes a_rows_;
  FlatAxes a_depth_;
  FlatAxes b_depth_;
  int64_t element_bytes_;
  Gemm gemm_;
  int64_t parts_;
  int64_t depth_per_pass_;
  Tiling blocks_;
  Grid grid_;
  int64_t stride_;
  int64_t strip_rows_;
  TileProgram epilogue_;
  int64_t work_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Matmul& core, Kernel& kernel, const Target& target) {
  return std::make_unique<MatmulKernel>(core, oriented(kernel), target);
}

}  // namespace weft::detail::cpu
