#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/product/flat_axes.h>
#include <weft/runtime/cpu/product/gemm.h>

namespace weft::detail::cpu {

/// Of the output of a Pack.
int64_t packed_elements(const Pack& core, const View& factor);

/// A whole right factor in panels: (batch, panel, depth, the panel's columns). That suits any
/// blocks and any passes.
class WholePanels {
 public:
  WholePanels(const View& factor, int depth_axes, const Gemm& gemm);

  int64_t bytes() const { return count() * panel_bytes_; }
  int64_t count() const { return batches_.count() * across_; }

  /// Of so many rows of one panel.
  int64_t bytes_of(int64_t rows) const { return steps_of(rows) * step_bytes_; }

  void pack(const Frame& frame, std::byte* packed) const;

  /// Those from one row and column on.
  Panels from(const std::byte* packed, int64_t batch, int64_t row, int64_t col) const {
    const int64_t panel = batch * across_ + col / gemm_.register_cols;
    return {packed + panel * panel_bytes_ + bytes_of(row), steps_of(depth_.count())};
  }

 private:
  int64_t steps_of(int64_t rows) const { return gemm_.has_pairs ? ceil_div(rows, 2) : rows; }

  View factor_;
  Gemm gemm_;
  FlatAxes batches_;
  FlatAxes depth_;
  int64_t across_;
  int64_t step_bytes_;
  int64_t panel_bytes_;
};

}  // namespace weft::detail::cpu
