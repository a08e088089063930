#include <weft/graph/product_dims.h>
#include <weft/runtime/cpu/product/epilogue.h>
#include <weft/runtime/cpu/product/few_rows.h>
#include <weft/runtime/cpu/product/flat_axes.h>
#include <weft/runtime/cpu/vector_loops.h>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kMostStreamingRows = 18;
// A loop packs its weights only once. This is also below the rows of a strand, so cutting a body
// into strands never changes which kernel adds up a product.
constexpr int64_t kMostStreamingRowsInALoop = 3;
// Each sum ends by adding up the lanes of a vector, which must be a small part of it.
constexpr int64_t kLeastStreamingDepth = 128;
constexpr int64_t kStreamedColumns = 64;

class FewRowsKernel final : public CpuKernel {
 public:
  FewRowsKernel(Kernel& kernel, const Target& target, const Dots& dots)
      : a_(kernel.operands[0]),
        b_(kernel.operands[1]),
        dots_(dots),
        rows_(a_, 0, a_.rank() - 1),
        bytes_(size_of(a_.dtype)),
        packed_row_bytes_(round_up(a_.dims.back(), dots.depth_unit) * bytes_),
        epilogue_(std::move(kernel.after), 0, rows_.count(), kStreamedColumns, kStreamedColumns,
                  target) {}

  int64_t scratch_bytes() const override {
    return epilogue_.scratch_bytes() + rows_.count() * kStreamedColumns * bytes_;
  }
  int64_t shared_bytes() const override { return rows_.count() * packed_row_bytes_; }
  int64_t tasks() const override { return ceil_div(b_.dims.back(), kStreamedColumns); }

  void run(const Frame& frame) const override {
    for (int64_t row = 0; row < rows_.count(); ++row) {
      int64_t offset = 0;
      rows_.offsets(row, 1, &offset);
      dots_.pack_row(frame.buffers[a_.buffer] + (a_.offset + offset) * bytes_, a_.strides.back(),
                     a_.dims.back(), frame.shared + row * packed_row_bytes_);
    }
    frame.parallel_for(tasks(), b_.size() * rows_.count(),
                       [&](int64_t begin, int64_t end, std::byte* scratch) {
                         for (int64_t block = begin; block < end; ++block)
                           run_block(frame, scratch, block * kStreamedColumns);
                       });
  }

 private:
  void run_block(const Frame& frame, std::byte* scratch, int64_t first) const {
    const int64_t cols = std::min(kStreamedColumns, b_.dims.back() - first);
    const int64_t offset = b_.offset + first * b_.strides.back();
    const DotColumns columns{frame.buffers[b_.buffer] + offset * size_of(b_.dtype),
                             b_.strides.back(), a_.dims.back(), cols};
    std::byte* sums = scratch + epilogue_.scratch_bytes();
    dots_.multiply({sums, kStreamedColumns, 1}, frame.shared, rows_.count(), columns);
    const Index no_batch{};
    epilogue_.run(frame, scratch, {no_batch, 0, rows_.count(), first}, sums);
  }

  View a_;
  View b_;
  Dots dots_;
  FlatAxes rows_;
  int64_t bytes_;
  int64_t packed_row_bytes_;
  Epilogue epilogue_;
};

}  // namespace

bool has_few_rows(const Kernel& product, bool is_in_loop) {
  const View& b = product.operands[1];
  if (!vector_loops().dots(b.dtype) || std::get<Matmul>(product.core).depth_axes != 1) return false;
  const Extents dims = product_dims(product.operands[0], b, 1);
  const int64_t rows = dims.end()[-2];
  const bool is_single = element_count(dims) == rows * dims.back();
  const bool has_long_columns =
      b.strides.end()[-2] == 1 && b.dims.end()[-2] >= kLeastStreamingDepth;
  return is_single && has_long_columns && dims.back() >= kStreamedColumns &&
         rows <= (is_in_loop ? kMostStreamingRowsInALoop : kMostStreamingRows);
}

std::unique_ptr<CpuKernel> prepare_few_rows(Kernel& product, const Target& target) {
  return std::make_unique<FewRowsKernel>(product, target,
                                         vector_loops().dots(product.operands[1].dtype).value());
}

}  // namespace weft::detail::cpu
