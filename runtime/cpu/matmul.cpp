// The GEMM driver. For each block of the result it packs B, multiplies one strip of rows after
// another, and runs the fused map on each strip while it is still in cache.
#include <weft/graph/product_dims.h>
#include <weft/runtime/cpu/few_rows.h>
#include <weft/runtime/cpu/flat_axes.h>
#include <weft/runtime/cpu/matmul_strategy.h>
#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <utility>

namespace weft::detail::cpu {
namespace {

// The rows that are multiplied between two runs of the fused map; twice as many if they are packed.
constexpr int64_t kStripRows = 24;

class MatmulKernel final : public CpuKernel {
 public:
  MatmulKernel(const Matmul& core, Kernel& kernel, const Target& target)
      : a_(kernel.operands[0]),
        b_(kernel.operands[1]),
        batch_axes_(b_.rank() - core.depth_axes - 1),
        a_rows_(a_, batch_axes_, a_.rank() - core.depth_axes),
        a_depth_(a_, a_.rank() - core.depth_axes, a_.rank()),
        b_depth_(b_, batch_axes_, b_.rank() - 1),
        bytes_(size_of(a_.dtype)),
        gemm_(vector_loops().gemm(b_.dtype)),
        strategy_(product_dims(a_, b_, core.depth_axes), std::ssize(kernel.after.stores),
                  a_depth_.count(), bytes_, gemm_, target.threads),
        blocks_(strategy_.blocks),
        grid_(blocks_),
        packs_left_(a_rows_.is_even() && a_rows_.inner_stride() == 1 &&
                    a_depth_.inner_stride() > gemm_.register_cols &&
                    blocks_.cols > 2 * gemm_.register_cols),
        stride_(round_up(blocks_.cols, gemm_.register_cols)),
        tiles_{kernel.after.dims, static_cast<int>(kernel.after.dims.size()) - 2,
               static_cast<int>(kernel.after.dims.size()) - 1,
               std::clamp<int64_t>(TileProgram::capacity(kernel.after) / blocks_.cols, 1,
                                   blocks_.rows),
               blocks_.cols},
        strip_rows_(
            std::min(blocks_.rows, round_up(tiles_.rows, kStripRows * (packs_left_ ? 2 : 1)))),
        plain_result_(plain_result(kernel.after)),
        epilogue_(std::move(kernel.after), tiles_, target.buffers, stride_) {
    const auto take = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_, scratch_bytes_ + round_up(bytes));
    };
    if (LoopMemory* const memory = target.steady_in(b_.buffer))
      kept_ =
          memory->reserve(grid_.count() / ceil_div(a_rows_.count(), blocks_.rows) * column_bytes());
    const int64_t depth = strategy_.depth_per_pass;
    take(epilogue_.scratch_bytes());
    tables_at_ = take((2 * strip_rows_ + 3 * depth) * int64_t{sizeof(int64_t)});
    panels_at_ = take(kept_ ? 0 : depth * stride_ * bytes_);
    packed_at_ =
        take(packs_left_ ? round_up(strip_rows_, gemm_.register_rows) * depth * bytes_ : 0);
    const int64_t kept_rows = strategy_.takes_one_pass ? strip_rows_ : blocks_.rows;
    sums_at_ = take(strategy_.parts == 1 ? kept_rows * stride_ * bytes_ : 0);
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  int64_t shared_bytes() const override {
    return strategy_.parts == 1 ? 0 : strategy_.parts * grid_.count() * block_bytes();
  }

  void run(const Frame& frame) const override {
    if (kept_ && kept_->needs_filling()) pack_all(frame);
    if (strategy_.parts > 1) return run_in_parts(frame);
    const int64_t work = strategy_.work + element_count(blocks_.dims) * epilogue_.work();
    frame.parallel_for(grid_.count(), work, [&](int64_t begin, int64_t end, std::byte* scratch) {
      Index index;
      grid_.for_each(begin, end, index,
                     [&] { run_block(frame, scratch, index, 0, scratch + sums_at_); });
    });
  }

 private:
  // A stretch of the depth.
  struct Pass {
    int64_t first;
    int64_t depth;
    bool is_first;
    bool is_last;
  };

  int64_t block_bytes() const { return round_up(blocks_.rows * stride_ * bytes_); }

  // Of the panels of a block, over the whole depth.
  int64_t column_bytes() const { return a_depth_.count() * stride_ * bytes_; }

  // Where the sums go, if nothing is done with them and the register blocks fit there.
  std::optional<View> plain_result(const Stage& after) const {
    const std::optional<View> view = plain_store(after);
    const bool fits = view && strategy_.parts == 1 && after.dims == blocks_.dims &&
                      view->strides.back() == 1 && after.dims.back() % gemm_.register_cols == 0;
    return fits ? view : std::nullopt;
  }

  void run_in_parts(const Frame& frame) const {
    const int64_t parts = strategy_.parts;
    const int64_t blocks = grid_.count();
    const auto saved = [&](int64_t task) { return frame.shared + task * block_bytes(); };
    const auto sum_parts = [&](int64_t task, int64_t end, std::byte* scratch) {
      for (Index index; task < end; ++task) {
        grid_.for_each(task % blocks, task % blocks + 1, index,
                       [&] { run_block(frame, scratch, index, task / blocks, saved(task)); });
      }
    };
    const auto join_parts = [&](int64_t block, int64_t end, std::byte* scratch) {
      Index index;
      grid_.for_each(block, end, index, [&] {
        const int64_t rows = blocks_.rows_at(index);
        for (int64_t part = 1; part < parts; ++part) {
          gemm_.add(saved(block), saved(part * blocks + block), rows * stride_);
        }
        finish(frame, scratch, index, rows, saved(block++));
      });
    };
    frame.parallel_for(parts * blocks, strategy_.work, sum_parts);
    frame.parallel_for(blocks, element_count(blocks_.dims) * (parts + epilogue_.work()),
                       join_parts);
  }

  const std::byte* batch_of(const Frame& frame, const View& view, const Index& index) const {
    int64_t offset = view.offset;
    for (int axis = 0; axis < batch_axes_; ++axis) offset += index[axis] * view.strides[axis];
    return frame.buffers[view.buffer] + offset * size_of(view.dtype);
  }

  template <class Visit>
  void for_each_pass(int64_t part, const Visit& visit) const {
    const int64_t begin = a_depth_.count() * part / strategy_.parts;
    const int64_t end = a_depth_.count() * (part + 1) / strategy_.parts;
    for (int64_t k = begin; k < end; k += strategy_.depth_per_pass) {
      const int64_t depth = std::min(strategy_.depth_per_pass, end - k);
      visit(Pass{k, depth, k == begin, k + depth == end});
    }
  }

  std::byte* panels_of(std::byte* scratch, const Index& index, const Pass& pass) const {
    if (!kept_) return scratch + panels_at_;
    int64_t batch = 0;
    for (int axis = 0; axis < batch_axes_; ++axis) batch = batch * blocks_.dims[axis] + index[axis];
    const int64_t across = ceil_div(b_.dims.back(), blocks_.cols);
    const int64_t column = batch * across + index[blocks_.col_axis] / blocks_.cols;
    return kept_->data() + column * column_bytes() + pass.first * stride_ * bytes_;
  }

  void pack(const Frame& frame, std::byte* scratch, const Index& index, const Pass& pass) const {
    int64_t* const offsets =
        reinterpret_cast<int64_t*>(scratch + tables_at_) + strip_rows_ + strategy_.depth_per_pass;
    b_depth_.offsets(pass.first, pass.depth, offsets);
    const int64_t step = b_.strides.back();
    const std::byte* const b =
        batch_of(frame, b_, index) + index[blocks_.col_axis] * step * size_of(b_.dtype);
    gemm_.pack_right({b, offsets, step, pass.depth, blocks_.cols_at(index)},
                     panels_of(scratch, index, pass));
  }

  void pack_all(const Frame& frame) const {
    frame.parallel_for(
        grid_.count(), b_.size(), [&](int64_t begin, int64_t end, std::byte* scratch) {
          Index index;
          grid_.for_each(begin, end, index, [&] {
            if (index[blocks_.row_axis] != 0) return;
            for (int64_t part = 0; part < strategy_.parts; ++part)
              for_each_pass(part, [&](const Pass& pass) { pack(frame, scratch, index, pass); });
          });
        });
  }

  void run_block(const Frame& frame, std::byte* scratch, Index& index, int64_t part,
                 std::byte* sums) const {
    auto* const a_rows = reinterpret_cast<int64_t*>(scratch + tables_at_);
    int64_t* const a_depth = a_rows + strip_rows_;
    const std::byte* const a = batch_of(frame, a_, index);
    const int64_t cols = blocks_.cols_at(index);
    int64_t& row = index[blocks_.row_axis];
    const int64_t top = row;
    const int64_t bottom = top + blocks_.rows_at(index);
    for_each_pass(part, [&](const Pass& pass) {
      const int64_t depth = pass.depth;
      const bool finishes = strategy_.parts == 1 && !plain_result_ && pass.is_last;
      a_depth_.offsets(pass.first, depth, a_depth);
      if (!kept_) pack(frame, scratch, index, pass);
      const std::byte* const panels = panels_of(scratch, index, pass);
      const LeftFactor packed = packs_left_ ? packed_left(scratch, depth) : LeftFactor{};
      for (row = top; row < bottom; row += strip_rows_) {
        const int64_t rows = std::min(strip_rows_, bottom - row);
        a_rows_.offsets(row, rows, a_rows);
        LeftFactor left{a, a_rows, a_depth, rows, depth};
        if (packs_left_) {
          gemm_.pack_left(left, scratch + packed_at_);
          left = packed;
          left.rows = rows;
        }
        const int64_t kept_row = strategy_.takes_one_pass ? 0 : row - top;
        const Tile strip = plain_result_ ? Tile{frame.address(*plain_result_, index.data(), bytes_),
                                                plain_result_->strides[blocks_.row_axis], 1}
                                         : Tile{sums + kept_row * stride_ * bytes_, stride_, 1};
        gemm_.multiply(strip, !pass.is_first, left, panels, cols);
        if (finishes) finish(frame, scratch, index, rows, strip.data);
      }
    });
    row = top;
  }

  // Where `pack_left` puts a strip.
  LeftFactor packed_left(std::byte* scratch, int64_t depth) const {
    int64_t* const rows = reinterpret_cast<int64_t*>(scratch + tables_at_) + strip_rows_ +
                          2 * strategy_.depth_per_pass;
    int64_t* const depths = rows + strip_rows_;
    const int64_t height = gemm_.register_rows;
    for (int64_t row = 0, within = 0; row < strip_rows_; ++row) {
      rows[row] = (row - within) * depth + within;
      within = within + 1 == height ? 0 : within + 1;
    }
    for (int64_t k = 0; k < depth; ++k) depths[k] = k * height;
    return {scratch + packed_at_, rows, depths, strip_rows_, depth};
  }

  // Runs the epilogue on the sums of so many rows, from the one at `index` on.
  void finish(const Frame& frame, std::byte* scratch, const Index& index, int64_t rows,
              std::byte* sums) const {
    Index at;
    std::copy_n(index.begin(), batch_axes_, at.begin());
    at[tiles_.col_axis] = index[blocks_.col_axis];
    for (int64_t row = 0; row < rows;) {
      int64_t rest = index[blocks_.row_axis] + row;
      for (int axis = tiles_.row_axis; axis > batch_axes_; rest /= tiles_.dims[axis--]) {
        at[axis] = rest % tiles_.dims[axis];
      }
      at[batch_axes_] = rest;
      const int64_t count = std::min(tiles_.rows_at(at), rows - row);
      epilogue_.run(frame, scratch, at, count, tiles_.cols_at(at), sums + row * stride_ * bytes_);
      row += count;
    }
  }

  View a_;
  View b_;
  int batch_axes_;
  FlatAxes a_rows_;
  FlatAxes a_depth_;
  FlatAxes b_depth_;
  int64_t bytes_;
  Gemm gemm_;
  MatmulStrategy strategy_;
  const Tiling& blocks_;
  Grid grid_;
  bool packs_left_;
  int64_t stride_;
  Tiling tiles_;  // Of the epilogue.
  int64_t strip_rows_;
  std::optional<View> plain_result_;
  TileProgram epilogue_;
  // All of B, packed, where a loop runs this kernel again on the same B.
  mutable std::optional<LoopMemory::Share> kept_;
  // The parts of a thread's scratch, after that of the epilogue.
  int64_t tables_at_;
  int64_t panels_at_;
  int64_t packed_at_;
  int64_t sums_at_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Matmul& core, Kernel& kernel, const Target& target) {
  if (std::unique_ptr<CpuKernel> streaming = prepare_few_rows(core, kernel, target))
    return streaming;
  // Only the right factor may be of a half type.
  if (!is_half(kernel.operands[1].dtype)) orient_product(kernel);
  return std::make_unique<MatmulKernel>(core, kernel, target);
}

}  // namespace weft::detail::cpu
