#include <weft/runtime/cpu/product/packed_factor.h>
#include <weft/runtime/cpu/product/winograd.h>
#include <weft/runtime/cpu/vector_loops.h>

namespace weft::detail::cpu {
namespace {

WholePanels panels_for(const Pack& core, const View& factor) {
  return {factor, core.depth_axes, best_gemm(factor.dtype, factor.dtype)};
}

class PanelsKernel final : public CpuKernel {
 public:
  PanelsKernel(const Pack& core, const Kernel& kernel)
      : panels_(panels_for(core, kernel.operands[0])), output_(kernel.outputs[0]) {}

  int64_t tasks() const override { return panels_.count(); }
  void run(const Frame& frame) const override { panels_.pack(frame, frame.start_of(output_)); }

 private:
  WholePanels panels_;
  View output_;
};

}  // namespace

WholePanels::WholePanels(const View& factor, int depth_axes, const Gemm& gemm)
    : factor_(factor),
      gemm_(gemm),
      batches_(factor, 0, factor.rank() - depth_axes - 1),
      depth_(factor, factor.rank() - depth_axes - 1, factor.rank() - 1),
      across_(ceil_div(factor.dims.back(), gemm_.register_cols)),
      step_bytes_(gemm_.register_cols * size_of(arithmetic_dtype(factor.dtype))),
      panel_bytes_(bytes_of(depth_.count())) {}

void WholePanels::pack(const Frame& frame, std::byte* packed) const {
  constexpr int64_t kRowsAtOnce = 256;
  const int64_t step = factor_.strides.back();
  const auto pack_panel = [&](int64_t panel) {
    const int64_t col = panel % across_ * gemm_.register_cols;
    const int64_t cols = std::min(gemm_.register_cols, factor_.dims.back() - col);
    int64_t batch_offset = 0;
    batches_.offsets(panel / across_, 1, &batch_offset);
    const int64_t offset = factor_.offset + batch_offset + col * step;
    const std::byte* const data = frame.buffers[factor_.buffer] + offset * size_of(factor_.dtype);
    for (int64_t row = 0; row < depth_.count(); row += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, depth_.count() - row);
      std::array<int64_t, kRowsAtOnce> offsets;
      depth_.offsets(row, rows, offsets.data());
      gemm_.pack_right({data, offsets.data(), step, rows, cols},
                       packed + panel * panel_bytes_ + bytes_of(row));
    }
  };
  frame.parallel_for(count(), factor_.size(), [&](int64_t panel, int64_t end, std::byte*) {
    for (; panel < end; ++panel) pack_panel(panel);
  });
}

int64_t packed_elements(const Pack& core, const View& factor) {
  if (core.packing != Packing::panels) return transformed_taps(core.packing, factor);
  return panels_for(core, factor).bytes() / size_of(factor.dtype);
}

std::unique_ptr<CpuKernel> prepare(const Pack& core, Kernel& kernel, const Target& /*target*/) {
  if (core.packing != Packing::panels) return prepare_winograd_taps(core.packing, kernel);
  return std::make_unique<PanelsKernel>(core, kernel);
}

}  // namespace weft::detail::cpu
