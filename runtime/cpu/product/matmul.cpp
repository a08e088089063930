// The GEMM driver. For each block of the result it packs B, multiplies one strip of rows after
// another, and runs the fused map on each strip while it is still in cache.
#include <weft/graph/product_dims.h>
#include <weft/runtime/cpu/product/epilogue.h>
#include <weft/runtime/cpu/product/few_rows.h>
#include <weft/runtime/cpu/product/flat_axes.h>
#include <weft/runtime/cpu/product/matmul_strategy.h>
#include <weft/runtime/cpu/product/packed_factor.h>
#include <weft/runtime/cpu/product/winograd.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <utility>

namespace weft::detail::cpu {
namespace {

// The rows that are multiplied between two runs of the fused map.
int64_t strip_rows_for(int64_t cols, bool are_packed) {
  constexpr int64_t kLeastRows = 24;
  constexpr int64_t kLeastElements = 1024;
  return are_packed ? 2 * kLeastRows : round_up(ceil_div(kLeastElements, cols), kLeastRows);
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
        bytes_(size_of(arithmetic_dtype(a_.dtype))),
        has_pairs_(a_.dtype == DType::bf16 && b_.dtype == DType::bf16 && prefers_bf16_pairs()),
        gemm_(has_pairs_ ? vector_loops().gemm_of_pairs()
                         : vector_loops().gemm(a_.dtype, b_.dtype)),
        strategy_(product_dims(a_, b_, core.depth_axes), std::ssize(kernel.after.stores),
                  a_depth_.count(), bytes_, gemm_, is_left_transposed(), target.threads),
        blocks_(strategy_.blocks),
        grid_(blocks_),
        packs_left_(is_half(a_.dtype) ||
                    (is_left_transposed() && blocks_.cols > 2 * gemm_.register_cols)),
        stride_(round_up(blocks_.cols, gemm_.register_cols)),
        strip_rows_(std::min(blocks_.rows, strip_rows_for(blocks_.cols, packs_left_))),
        plain_result_(plain_result(kernel.after)),
        epilogue_(std::move(kernel.after), batch_axes_, strip_rows_, blocks_.cols, stride_, target),
        whole_(b_, core.depth_axes),
        is_packed_(core.packing == Packing::panels) {
    const auto take = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_, scratch_bytes_ + round_up(bytes));
    };
    if (LoopMemory* const memory = has_pairs_ ? nullptr : target.steady_in(b_.buffer))
      kept_ = memory->reserve(whole_.bytes());
    const int64_t depth = strategy_.depth_per_pass;
    take(epilogue_.scratch_bytes());
    tables_at_ = take((2 * strip_rows_ + 3 * depth) * int64_t{sizeof(int64_t)});
    panels_at_ = take(kept_ || is_packed_ ? 0 : depth * stride_ * bytes_);
    packed_at_ = take(packs_left_ ? round_up(strip_rows_, gemm_.register_rows) *
                                        (depth + Gemm::kLeftPadding) * bytes_
                                  : 0);
    const int64_t kept_rows = strategy_.takes_one_pass ? strip_rows_ : blocks_.rows;
    sums_at_ = take(strategy_.parts == 1 ? kept_rows * stride_ * bytes_ : 0);
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  int64_t shared_bytes() const override {
    return strategy_.parts == 1 ? 0 : strategy_.parts * grid_.count() * block_bytes();
  }

  int64_t tasks() const override { return strategy_.parts * grid_.count(); }

  void run(const Frame& frame) const override {
    if (kept_ && kept_->needs_filling()) whole_.pack(frame, kept_->data());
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

  bool is_left_transposed() const {
    return a_rows_.inner_stride() == 1 && a_depth_.inner_stride() > gemm_.register_cols;
  }

  int64_t block_bytes() const { return round_up(blocks_.rows * stride_ * bytes_); }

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
        epilogue_.run(frame, scratch, block_at(index, rows), saved(block++));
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

  Epilogue::Block block_at(const Index& index, int64_t rows) const {
    return {index, index[blocks_.row_axis], rows, index[blocks_.col_axis]};
  }

  // Of a factor that was packed as a whole.
  Panels packed_panels(const Frame& frame, const Index& index, int64_t first, int64_t col) const {
    int64_t batch = 0;
    for (int axis = 0; axis < batch_axes_; ++axis) batch = batch * blocks_.dims[axis] + index[axis];
    return whole_.from(kept_ ? kept_->data() : frame.start_of(b_), batch, first, col);
  }

  const std::byte* column_of_b(const Frame& frame, const Index& index, int64_t col) const {
    return batch_of(frame, b_, index) + col * b_.strides.back() * size_of(b_.dtype);
  }

  Panels panels_of(const Frame& frame, std::byte* scratch, const Index& index,
                   const Pass& pass) const {
    const int64_t col = index[blocks_.col_axis];
    if (kept_ || is_packed_) return packed_panels(frame, index, pass.first, col);
    int64_t* const offsets =
        reinterpret_cast<int64_t*>(scratch + tables_at_) + strip_rows_ + strategy_.depth_per_pass;
    b_depth_.offsets(pass.first, pass.depth, offsets);
    return gemm_.pack_right({column_of_b(frame, index, col), offsets, b_.strides.back(), pass.depth,
                             blocks_.cols_at(index)},
                            scratch + panels_at_);
  }

  // Adds one of so many slices of what the next pass reads of B, or else the next block.
  void look_ahead_in_b(const Frame& frame, const Index& index, const Pass& pass, int64_t slice,
                       int64_t slices, Lookahead& ahead) const {
    const int64_t first = pass.is_last ? 0 : pass.first + pass.depth;
    const int64_t col = index[blocks_.col_axis] + (pass.is_last ? blocks_.cols : 0);
    const int64_t cols = std::min(blocks_.cols, b_.dims.back() - col);
    const int64_t depth = std::min(strategy_.depth_per_pass, a_depth_.count() - first);
    if (cols <= 0 || kept_) return;
    const auto add = [&](const std::byte* start, int64_t row_bytes, int64_t rows, int64_t stride) {
      const int64_t top = rows * slice / slices;
      ahead.add(start + top * stride, row_bytes, rows * (slice + 1) / slices - top, stride);
    };
    if (is_packed_) {
      const int64_t row_bytes = gemm_.register_cols * bytes_;
      return add(packed_panels(frame, index, first, col).data, depth * row_bytes,
                 ceil_div(cols, gemm_.register_cols), a_depth_.count() * row_bytes);
    }
    if (!b_depth_.is_even()) return;
    const int64_t bytes = size_of(b_.dtype);
    const int64_t down = b_depth_.inner_stride() * bytes;
    const int64_t across = b_.strides.back() * bytes;
    const std::byte* const start = column_of_b(frame, index, col) + first * down;
    if (across == bytes) return add(start, cols * bytes, depth, down);
    if (down == bytes) add(start, depth * bytes, cols, across);
  }

  void run_block(const Frame& frame, std::byte* scratch, Index& index, int64_t part,
                 std::byte* sums) const {
    auto* const a_rows = reinterpret_cast<int64_t*>(scratch + tables_at_);
    int64_t* const a_depth = a_rows + strip_rows_;
    int64_t* const packed_tables = a_depth + 2 * strategy_.depth_per_pass;
    const std::byte* const a = batch_of(frame, a_, index);
    const int64_t cols = blocks_.cols_at(index);
    int64_t& row = index[blocks_.row_axis];
    const int64_t top = row;
    const int64_t bottom = top + blocks_.rows_at(index);
    for_each_pass(part, [&](const Pass& pass) {
      const int64_t depth = pass.depth;
      const bool finishes = strategy_.parts == 1 && !plain_result_ && pass.is_last;
      a_depth_.offsets(pass.first, depth, a_depth);
      const Panels panels = panels_of(frame, scratch, index, pass);
      for (row = top; row < bottom; row += strip_rows_) {
        const int64_t rows = std::min(strip_rows_, bottom - row);
        a_rows_.offsets(row, rows, a_rows);
        LeftFactor left{a, a_rows, a_depth, rows, depth};
        if (packs_left_) left = gemm_.pack_left(left, scratch + packed_at_, packed_tables);
        const int64_t kept_row = strategy_.takes_one_pass ? 0 : row - top;
        const Tile strip = plain_result_ ? Tile{frame.address(*plain_result_, index.data(), bytes_),
                                                plain_result_->strides[blocks_.row_axis], 1}
                                         : Tile{sums + kept_row * stride_ * bytes_, stride_, 1};
        Lookahead ahead;
        if (finishes) epilogue_.look_ahead(frame, block_at(index, rows), ahead);
        if (strategy_.has_large_right_factor) {
          look_ahead_in_b(frame, index, pass, (row - top) / strip_rows_,
                          ceil_div(bottom - top, strip_rows_), ahead);
        }
        gemm_.multiply(strip, !pass.is_first, left, panels, cols, ahead);
        if (finishes) epilogue_.run(frame, scratch, block_at(index, rows), strip.data);
      }
    });
    row = top;
  }

  View a_;
  View b_;
  int batch_axes_;
  FlatAxes a_rows_;
  FlatAxes a_depth_;
  FlatAxes b_depth_;
  int64_t bytes_;
  bool has_pairs_;
  Gemm gemm_;
  MatmulStrategy strategy_;
  const Tiling& blocks_;
  Grid grid_;
  bool packs_left_;
  int64_t stride_;
  int64_t strip_rows_;
  std::optional<View> plain_result_;
  Epilogue epilogue_;
  WholePanels whole_;
  bool is_packed_;  // By another kernel.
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
  if (core.packing == Packing::panels) return std::make_unique<MatmulKernel>(core, kernel, target);
  if (core.packing != Packing::none) return prepare_winograd(core.packing, kernel, target);
  if (has_few_rows(kernel, !target.steady.empty())) return prepare_few_rows(kernel, target);
  orient_product(kernel);
  return std::make_unique<MatmulKernel>(core, kernel, target);
}

}  // namespace weft::detail::cpu
