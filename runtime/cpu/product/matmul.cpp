// The GEMM driver. For each block of the result it takes panels of B, and multiplies one strip of
// rows after another. The fused map is part of generated code, or else runs on each strip while
// that is still in cache.
#include <weft/graph/product_dims.h>
#include <weft/runtime/cpu/product/few_rows.h>
#include <weft/runtime/cpu/product/generated_product.h>
#include <weft/runtime/cpu/product/right_panels.h>
#include <weft/runtime/cpu/product/winograd.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <utility>

namespace weft::detail::cpu {
namespace {

class MatmulKernel final : public CpuKernel {
 public:
  MatmulKernel(const Matmul& core, Kernel& kernel, const Target& target)
      : MatmulKernel(core, kernel.operands[0], kernel.operands[1], kernel.after, target) {}

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  int64_t shared_bytes() const override {
    return strategy_.parts == 1 ? 0 : strategy_.parts * grid_.count() * block_bytes();
  }

  int64_t tasks() const override { return strategy_.parts * grid_.count(); }

  void run(const Frame& frame) const override {
    right_.begin(frame);
    if (strategy_.parts > 1) return run_in_parts(frame);
    frame.parallel_for(grid_.count(), strategy_.work + work_of_map_,
                       [&](int64_t begin, int64_t end, std::byte* scratch) {
                         Index index;
                         grid_.for_each(begin, end, index, [&] {
                           run_block(frame, scratch, index, 0, scratch + sums_at_);
                         });
                       });
  }

 private:
  MatmulKernel(const Matmul& core, const View& a, const View& b, Stage& map, const Target& target)
      : a_(a),
        batch_axes_(b.rank() - core.depth_axes - 1),
        a_rows_(a, batch_axes_, a.rank() - core.depth_axes),
        a_depth_(a, a.rank() - core.depth_axes, a.rank()),
        bytes_(size_of(arithmetic_dtype(a.dtype))),
        gemm_(best_gemm(a.dtype, b.dtype)),
        strategy_(product_dims(a, b, core.depth_axes), std::ssize(map.stores), a_depth_.count(),
                  bytes_, gemm_, is_left_transposed(), target.threads),
        blocks_(strategy_.blocks),
        grid_(blocks_),
        right_(core, b, gemm_, strategy_, target),
        packs_left_(is_half(a.dtype) ||
                    (is_left_transposed() && blocks_.cols > 2 * gemm_.register_cols)),
        fetches_left_(packs_left_ && is_left_transposed() && a_rows_.is_even() &&
                      a_depth_.is_even()),
        stride_(round_up(blocks_.cols, gemm_.register_cols)),
        plain_result_(plain_result(map)),
        generated_(generate(map, target)),
        strip_rows_(rows_of_a_strip()) {
    if (generated_) {
      right_.read_in_place_if_possible();
      generate_for_each_strip();
    }
    if (strategy_.parts > 1 || (!plain_result_ && !generated_))
      epilogue_.emplace(std::move(map), batch_axes_, strip_rows_, blocks_.cols, stride_, target);
    if (generated_) work_of_map_ = element_count(blocks_.dims) * generated_->work();
    if (epilogue_) work_of_map_ = element_count(blocks_.dims) * epilogue_->work();
    lay_out_scratch();
  }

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

  bool blocks_run_the_map() const { return strategy_.parts == 1 && !plain_result_; }

  std::optional<GeneratedProduct> generate(const Stage& map, const Target& target) const {
    if (arithmetic_dtype(a_.dtype) != DType::f32) return std::nullopt;
    return GeneratedProduct::of(blocks_run_the_map() ? &map : nullptr, batch_axes_,
                                blocks_.dims.back(), right_.step_for_any_reader(), gemm_, target);
  }

  // Where a strip is neither packed nor read again by the map, it is the whole block.
  int64_t rows_of_a_strip() const {
    constexpr int64_t kLeastRows = 24;
    constexpr int64_t kLeastElements = 1024;
    if (packs_left_) return std::min(blocks_.rows, 2 * kLeastRows);
    if (generated_) return blocks_.rows;
    return std::min(blocks_.rows, round_up(ceil_div(kLeastElements, blocks_.cols), kLeastRows));
  }

  void generate_for_each_strip() {
    for (const int64_t block : {blocks_.rows, a_rows_.count() % blocks_.rows}) {
      for (const int64_t rows : {std::min(block, strip_rows_), block % strip_rows_}) {
        if (generated_ && rows > 0) generated_->prepare_for(rows);
      }
    }
  }

  void lay_out_scratch() {
    const auto take = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_, scratch_bytes_ + round_up(bytes));
    };
    const int64_t depth = strategy_.depth_per_pass;
    take(std::max(epilogue_ ? epilogue_->scratch_bytes() : 0,
                  generated_ ? generated_->scratch_bytes() : 0));
    tables_at_ = take(2 * (strip_rows_ + depth) * int64_t{sizeof(int64_t)});
    panels_at_ = take(right_.scratch_bytes());
    packed_at_ = take(packs_left_ ? round_up(strip_rows_, gemm_.register_rows) *
                                        (depth + Gemm::kLeftPadding) * bytes_
                                  : 0);
    const int64_t rows_in_one_pass = generated_ ? 0 : strip_rows_;
    const int64_t kept_rows = strategy_.takes_one_pass ? rows_in_one_pass : blocks_.rows;
    sums_at_ = take(blocks_run_the_map() ? kept_rows * stride_ * bytes_ : 0);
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
        epilogue_->run(frame, scratch, block_at(index, rows), saved(block++));
      });
    };
    frame.parallel_for(parts * blocks, strategy_.work, sum_parts);
    frame.parallel_for(blocks, element_count(blocks_.dims) * parts + work_of_map_, join_parts);
  }

  template <class Visit>
  void for_each_pass(int64_t part, const Visit& visit) const {
    if (strategy_.takes_one_pass) return visit(DepthPass{0, a_depth_.count(), true, true});
    const int64_t begin = part * strategy_.depth_per_part;
    const int64_t end = std::min(begin + strategy_.depth_per_part, a_depth_.count());
    for (int64_t k = begin; k < end; k += strategy_.depth_per_pass) {
      const int64_t depth = std::min(strategy_.depth_per_pass, end - k);
      visit(DepthPass{k, depth, k == begin, k + depth == end});
    }
  }

  Epilogue::Block block_at(const Index& index, int64_t rows) const {
    return {index, index[blocks_.row_axis], rows, index[blocks_.col_axis]};
  }

  void run_block(const Frame& frame, std::byte* scratch, Index& index, int64_t part,
                 std::byte* sums) const {
    auto* const a_rows = reinterpret_cast<int64_t*>(scratch + tables_at_);
    int64_t* const a_depth = a_rows + strip_rows_;
    int64_t* const packed_tables = a_depth + strategy_.depth_per_pass;
    const std::byte* const a = frame.batch_of(a_, index.data(), batch_axes_);
    const int64_t cols = blocks_.cols_at(index);
    int64_t& row = index[blocks_.row_axis];
    const int64_t top = row;
    const int64_t bottom = top + blocks_.rows_at(index);
    for_each_pass(part, [&](const DepthPass& pass) {
      a_depth_.offsets(pass.first, pass.depth, a_depth);
      const Panels panels = right_.of(frame, scratch + panels_at_, index, pass);
      const MemoryRows next_panels = right_.next(frame, index, pass);
      for (row = top; row < bottom; row += strip_rows_) {
        const int64_t rows = std::min(strip_rows_, bottom - row);
        a_rows_.offsets(row, rows, a_rows);
        LeftFactor left{a, a_rows, a_depth, rows, pass.depth};
        if (packs_left_) left = gemm_.pack_left(left, scratch + packed_at_, packed_tables);
        const int64_t kept_row = strategy_.takes_one_pass ? 0 : row - top;
        const Tile strip = plain_result_ ? Tile{frame.address(*plain_result_, index.data(), bytes_),
                                                plain_result_->strides[blocks_.row_axis], 1}
                                         : Tile{sums + kept_row * stride_ * bytes_, stride_, 1};
        const Epilogue::Block block = block_at(index, rows);
        const MemoryRows next_left = row + rows < bottom
                                         ? scattered_strip(a, row + rows, pass.first)
                                         : scattered_strip(a, top, pass.next_first());
        multiply(frame, scratch,
                 {strip,
                  !pass.is_first,
                  left,
                  panels,
                  cols,
                  {next_panels.share(row - top, row - top + rows, bottom - top), next_left},
                  blocks_run_the_map() && pass.is_last ? &block : nullptr});
      }
    });
    row = top;
  }

  // What packing reads of a transposed A, a few lines of each of many rows. Nothing of any other.
  MemoryRows scattered_strip(const std::byte* a, int64_t row, int64_t first) const {
    if (!fetches_left_) return {};
    const int64_t bytes = size_of(a_.dtype);
    const int64_t stride = a_depth_.inner_stride() * bytes;
    return {a + row * bytes + first * stride, std::min(strip_rows_, a_rows_.count() - row) * bytes,
            std::min(strategy_.depth_per_pass, a_depth_.count() - first), stride};
  }

  void multiply(const Frame& frame, std::byte* scratch, const ProductStrip& strip) const {
    if (generated_) return generated_->run(frame, scratch, strip);
    Lookahead ahead;
    const Epilogue* const map = epilogue_ && strip.finished != nullptr ? &*epilogue_ : nullptr;
    if (map != nullptr) map->look_ahead(frame, *strip.finished, ahead);
    for (const MemoryRows& rows : strip.ahead) ahead.add(rows);
    gemm_.multiply(strip.sums, strip.adds, strip.left, strip.panels, strip.cols, ahead);
    if (map != nullptr) map->run(frame, scratch, *strip.finished, strip.sums.data);
  }

  View a_;
  int batch_axes_;
  FlatAxes a_rows_;
  FlatAxes a_depth_;
  int64_t bytes_;
  Gemm gemm_;
  MatmulStrategy strategy_;
  const Tiling& blocks_;
  Grid grid_;
  RightPanels right_;
  bool packs_left_;
  bool fetches_left_;
  int64_t stride_;
  std::optional<View> plain_result_;
  std::optional<GeneratedProduct> generated_;
  int64_t strip_rows_;
  std::optional<Epilogue> epilogue_;  // Where there is a map that generated code does not run.
  int64_t work_of_map_ = 0;
  // The parts of a thread's scratch, after that of the map.
  int64_t tables_at_ = 0;
  int64_t panels_at_ = 0;
  int64_t packed_at_ = 0;
  int64_t sums_at_ = 0;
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
