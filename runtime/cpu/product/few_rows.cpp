#include <weft/graph/product_dims.h>
#include <weft/runtime/cpu/product/epilogue.h>
#include <weft/runtime/cpu/product/few_rows.h>
#include <weft/runtime/cpu/product/flat_axes.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <numeric>

namespace weft::detail::cpu {
namespace {

// A loop packs its weights only once. This is also below the rows of a strand, so cutting a body
// into strands never changes which kernel adds up a product.
constexpr int64_t kMostStreamingRowsInALoop = 3;
// Each sum ends with work across the lanes of a vector, which must be a small part of it.
constexpr int64_t kLeastStreamingDepth = 128;
constexpr int64_t kLeastStreamedColumns = 64;

bool suits_dots(const View& a, const View& b) {
  const std::optional<Dots> dots = vector_loops().dots(a.dtype, b.dtype);
  return dots && a.size() / a.dims.back() <= dots->most_rows;
}

// Packs the rows once, and then shares out blocks of columns.
class FewRowsKernel : public CpuKernel {
 public:
  FewRowsKernel(Kernel& kernel, const Target& target)
      : a_(kernel.operands[0]),
        b_(kernel.operands[1]),
        rows_(a_, 0, a_.rank() - 1),
        depth_(a_.dims.back()),
        bytes_(size_of(a_.dtype)),
        block_cols_(block_cols_for(b_.dims.back(), target.threads)),
        epilogue_(std::move(kernel.after), 0, rows_.count(), block_cols_, block_cols_, target) {}

  int64_t scratch_bytes() const override { return epilogue_.scratch_bytes() + sums_bytes(); }
  int64_t tasks() const override { return ceil_div(b_.dims.back(), block_cols_); }

  void run(const Frame& frame) const override {
    pack_rows(frame);
    const auto run_blocks = [&](int64_t block, int64_t end, std::byte* scratch) {
      const Index no_batch{};
      std::byte* const sums = scratch + epilogue_.scratch_bytes();
      for (int64_t first = block * block_cols_; block < end; ++block, first += block_cols_) {
        const int64_t offset = b_.offset + first * b_.strides.back();
        multiply({sums, block_cols_, 1}, frame.shared,
                 {frame.buffers[b_.buffer] + offset * size_of(b_.dtype), b_.strides.back(), depth_,
                  std::min(block_cols_, b_.dims.back() - first)},
                 sums + sums_bytes());
        epilogue_.run(frame, scratch, {no_batch, 0, rows_.count(), first}, sums);
      }
    };
    frame.parallel_for(tasks(), b_.size() * rows_.count(), run_blocks);
  }

 protected:
  /// Into `frame.shared`.
  virtual void pack_rows(const Frame& frame) const = 0;
  virtual void multiply(const Tile& sums, const std::byte* rows, const DotColumns& columns,
                        std::byte* scratch) const = 0;

  std::byte* row_at(const Frame& frame, int64_t row) const {
    int64_t offset = 0;
    rows_.offsets(row, 1, &offset);
    return frame.buffers[a_.buffer] + (a_.offset + offset) * bytes_;
  }

  const View a_;
  const View b_;
  const FlatAxes rows_;
  const int64_t depth_;
  const int64_t bytes_;
  const int64_t block_cols_;

 private:
  static int64_t block_cols_for(int64_t cols, int64_t threads) {
    constexpr int64_t kMostCols = 240;
    constexpr int64_t kColsOfAnyLoop = 24;
    const int64_t blocks = round_up(std::max(ceil_div(cols, kMostCols), 2 * threads), threads);
    return round_up(ceil_div(cols, blocks), kColsOfAnyLoop);
  }

  int64_t sums_bytes() const {
    return round_up(rows_.count() * block_cols_ * size_of(arithmetic_dtype(a_.dtype)));
  }

  Epilogue epilogue_;
};

// Vectors lie along the depth.
class DotsKernel final : public FewRowsKernel {
 public:
  DotsKernel(Kernel& kernel, const Target& target)
      : FewRowsKernel(kernel, target), dots_(vector_loops().dots(a_.dtype, b_.dtype).value()) {}

  int64_t shared_bytes() const override { return rows_.count() * row_bytes(); }

 private:
  int64_t row_bytes() const { return round_up(depth_, dots_.depth_unit) * bytes_; }

  void pack_rows(const Frame& frame) const override {
    for (int64_t row = 0; row < rows_.count(); ++row)
      dots_.pack_row(row_at(frame, row), a_.strides.back(), depth_,
                     frame.shared + row * row_bytes());
  }

  void multiply(const Tile& sums, const std::byte* rows, const DotColumns& columns,
                std::byte* /*scratch*/) const override {
    dots_.multiply(sums, rows, rows_.count(), columns);
  }

  Dots dots_;
};

// Vectors lie across the rows: this computes B' A', for which the rows are the packed panels. Rows
// of bf16 never come here, since dots take any few of those.
class TurnedKernel final : public FewRowsKernel {
 public:
  TurnedKernel(Kernel& kernel, const Target& target)
      : FewRowsKernel(kernel, target),
        gemm_(vector_loops().gemm(a_.dtype, a_.dtype)),
        copy_(vector_loops().copy(bytes_)),
        widen_(is_half(b_.dtype) ? vector_loops().cast(a_.dtype, b_.dtype) : nullptr),
        pass_depth_(even_piece(depth_, kMostDepth, 16)),
        stride_(round_up(rows_.count(), gemm_.register_cols)),
        depth_offsets_(pass_depth_) {
    std::iota(depth_offsets_.begin(), depth_offsets_.end(), 0);
    for (int64_t col = 0; col < kColsAtOnce; ++col)
      col_offsets_[col] = col * (widen_ != nullptr ? pass_depth_ : b_.strides.back());
  }

  int64_t shared_bytes() const override { return depth_ * stride_ * bytes_; }
  int64_t scratch_bytes() const override {
    return FewRowsKernel::scratch_bytes() + turned_bytes() +
           (widen_ != nullptr ? kColsAtOnce * pass_depth_ * bytes_ : 0);
  }

 private:
  static constexpr int64_t kMostDepth = 1024;
  static constexpr int64_t kColsAtOnce = 12;

  int64_t turned_bytes() const { return round_up(block_cols_ * stride_ * bytes_); }

  void pack_rows(const Frame& frame) const override {
    const int64_t width = gemm_.register_cols;
    if (rows_.count() < stride_) std::fill_n(frame.shared, shared_bytes(), std::byte{0});
    for (int64_t row = 0; row < rows_.count(); row += width) {
      const Tile from{row_at(frame, row), a_.strides.back(), rows_.inner_stride()};
      copy_({frame.shared + row * depth_ * bytes_, width, 1}, from, from, from, depth_,
            std::min(width, rows_.count() - row));
    }
  }

  void multiply(const Tile& sums, const std::byte* rows, const DotColumns& columns,
                std::byte* scratch) const override {
    const int64_t stored_bytes = size_of(b_.dtype);
    const int64_t col_bytes = columns.stride * stored_bytes;
    for (int64_t col = 0; col < columns.cols; col += kColsAtOnce) {
      const int64_t cols = std::min(kColsAtOnce, columns.cols - col);
      for (int64_t k = 0; k < depth_; k += pass_depth_) {
        const int64_t depth = std::min(pass_depth_, depth_ - k);
        const std::byte* weights = columns.data + col * col_bytes + k * stored_bytes;
        Lookahead ahead;
        ahead.add({weights + cols * col_bytes, depth * stored_bytes, cols, col_bytes});
        if (widen_ != nullptr) {
          const Tile narrow{const_cast<std::byte*>(weights), columns.stride, 1};
          weights = scratch + turned_bytes();
          widen_({scratch + turned_bytes(), pass_depth_, 1}, narrow, narrow, narrow, cols, depth);
        }
        gemm_.multiply({scratch + col * stride_ * bytes_, stride_, 1}, k > 0,
                       {weights, col_offsets_.data(), depth_offsets_.data(), cols, depth},
                       {rows + k * gemm_.register_cols * bytes_, depth_}, rows_.count(), ahead);
      }
    }
    const Tile turned{scratch, 1, stride_};
    copy_(sums, turned, turned, turned, rows_.count(), columns.cols);
  }

  Gemm gemm_;
  TileLoop copy_;
  TileLoop widen_;  // Null unless B is of a half type.
  int64_t pass_depth_;
  int64_t stride_;
  std::vector<int64_t> depth_offsets_;
  std::array<int64_t, kColsAtOnce> col_offsets_;
};

}  // namespace

bool has_few_rows(const Kernel& product, bool is_in_loop) {
  const View& a = product.operands[0];
  const View& b = product.operands[1];
  if (!is_float(b.dtype) || std::get<Matmul>(product.core).depth_axes != 1) return false;
  const Extents dims = product_dims(a, b, 1);
  const int64_t rows = dims.end()[-2];
  const bool is_single = element_count(dims) == rows * dims.back();
  const bool has_long_columns =
      b.strides.end()[-2] == 1 && b.dims.end()[-2] >= kLeastStreamingDepth;
  if (!is_single || !has_long_columns || dims.back() < kLeastStreamedColumns) return false;
  if (is_in_loop) return rows <= kMostStreamingRowsInALoop && suits_dots(a, b);
  return suits_dots(a, b) || (rows <= kMostStreamingRows && FlatAxes(a, 0, a.rank() - 1).is_even());
}

std::unique_ptr<CpuKernel> prepare_few_rows(Kernel& product, const Target& target) {
  if (suits_dots(product.operands[0], product.operands[1]))
    return std::make_unique<DotsKernel>(product, target);
  return std::make_unique<TurnedKernel>(product, target);
}

}  // namespace weft::detail::cpu
