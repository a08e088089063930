#include <weft/runtime/cpu/product/right_panels.h>

namespace weft::detail::cpu {

RightPanels::RightPanels(const Matmul& core, const View& factor, const Gemm& gemm,
                         const MatmulStrategy& strategy, const Target& target)
    : factor_(factor),
      batch_axes_(factor.rank() - core.depth_axes - 1),
      depth_(factor, batch_axes_, factor.rank() - 1),
      bytes_(size_of(arithmetic_dtype(factor.dtype))),
      gemm_(gemm),
      strategy_(strategy),
      blocks_(strategy.blocks),
      whole_(factor, core.depth_axes, gemm),
      is_packed_(core.packing == Packing::panels) {
  if (LoopMemory* const memory = target.steady_in(factor.buffer))
    kept_ = memory->reserve(whole_.bytes());
}

int64_t RightPanels::step_for_any_reader() const {
  return (can_stay_in_place() ? depth_.inner_stride() : gemm_.register_cols) * bytes_;
}

int64_t RightPanels::scratch_bytes() const {
  if (kept_ || is_packed_ || is_in_place_) return 0;
  const int64_t row_bytes = round_up(blocks_.cols, gemm_.register_cols) * bytes_;
  return strategy_.depth_per_pass * (row_bytes + int64_t{sizeof(int64_t)});
}

bool RightPanels::can_stay_in_place() const {
  constexpr int64_t kMostBytes = 16 << 10;
  const int64_t step = std::abs(depth_.inner_stride());
  const bool has_close_rows = step <= 2 * gemm_.register_cols;
  return !kept_ && !is_packed_ && !is_half(factor_.dtype) && depth_.is_even() &&
         factor_.strides.back() == 1 && factor_.dims.back() * bytes_ % kAlignment == 0 &&
         (has_close_rows || step * bytes_ * strategy_.depth_per_pass <= kMostBytes);
}

void RightPanels::begin(const Frame& frame) const {
  if (kept_ && kept_->needs_filling()) whole_.pack(frame, kept_->data());
}

Panels RightPanels::of(const Frame& frame, std::byte* scratch, const Index& index,
                       const DepthPass& pass) const {
  const int64_t col = index[blocks_.col_axis];
  if (kept_ || is_packed_) return packed_from(frame, index, pass.first, col);
  // In place, panels lie side by side, as they would if they had a single row.
  if (is_in_place_)
    return {column_at(frame, index, col) + pass.first * depth_.inner_stride() * bytes_, 1};
  auto* const offsets =
      reinterpret_cast<int64_t*>(scratch + scratch_bytes()) - strategy_.depth_per_pass;
  depth_.offsets(pass.first, pass.depth, offsets);
  return gemm_.pack_right({column_at(frame, index, col), offsets, factor_.strides.back(),
                           pass.depth, blocks_.cols_at(index)},
                          scratch);
}

MemoryRows RightPanels::next(const Frame& frame, const Index& index, const DepthPass& pass) const {
  if (!strategy_.has_large_right_factor || kept_) return {};
  const int64_t first = pass.next_first();
  const int64_t col = index[blocks_.col_axis] + (pass.is_last ? blocks_.cols : 0);
  const int64_t cols = std::min(blocks_.cols, factor_.dims.back() - col);
  const int64_t depth = std::min(strategy_.depth_per_pass, depth_.count() - first);
  if (cols <= 0) return {};
  if (is_packed_) {
    return {packed_from(frame, index, first, col).data, whole_.bytes_of(depth),
            ceil_div(cols, gemm_.register_cols), whole_.bytes_of(depth_.count())};
  }
  if (!depth_.is_even()) return {};
  const int64_t bytes = size_of(factor_.dtype);
  const int64_t down = depth_.inner_stride() * bytes;
  const int64_t across = factor_.strides.back() * bytes;
  const std::byte* const start = column_at(frame, index, col) + first * down;
  if (across == bytes) return {start, cols * bytes, depth, down};
  return down == bytes ? MemoryRows{start, depth * bytes, cols, across} : MemoryRows{};
}

Panels RightPanels::packed_from(const Frame& frame, const Index& index, int64_t first,
                                int64_t col) const {
  int64_t batch = 0;
  for (int axis = 0; axis < batch_axes_; ++axis) batch = batch * blocks_.dims[axis] + index[axis];
  return whole_.from(kept_ ? kept_->data() : frame.start_of(factor_), batch, first, col);
}

const std::byte* RightPanels::column_at(const Frame& frame, const Index& index, int64_t col) const {
  return frame.batch_of(factor_, index.data(), batch_axes_) +
         col * factor_.strides.back() * size_of(factor_.dtype);
}

}  // namespace weft::detail::cpu
