#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/grid.h>
#include <weft/runtime/ir/loop_nest.h>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kLinesAtOnce = 256;

// A running f32 sum would stall at 2^24, so f32 runs in f64.
template <class T, class Running>
class ScanKernel final : public CpuKernel {
 public:
  ScanKernel(const Scan& core, Kernel& kernel)
      : scale_(kernel.operands[0]),
        shift_(kernel.operands[1]),
        out_(kernel.outputs[0]),
        tiling_(tile(core.axis)),
        lines_(tiling_) {}

  int64_t tasks() const override { return lines_.count(); }

  void run(const Frame& frame) const override {
    const auto body = [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      Index index;
      lines_.for_each(begin, end, index, [&] { scan_lines(frame, index); });
    };
    frame.parallel_for(tasks(), out_.size() * 16, body);
  }

 private:
  // A tile's rows are the whole scanned axis, and its columns are neighbouring lines.
  Tiling tile(int axis) {
    std::vector<bool> scanned(out_.rank());
    scanned[axis] = true;
    LoopNest nest({&scale_, &shift_, &out_}, out_, scanned);
    nest.ensure_both_kinds();
    const int row_axis = nest.axes(true)[0];
    const int col_axis = nest.axes(false).back();
    const int64_t cols = col_axis > row_axis ? even_piece(nest.dims()[col_axis], kLinesAtOnce) : 1;
    return {nest.dims(), row_axis, col_axis, nest.dims()[row_axis], cols};
  }

  void scan_lines(const Frame& frame, const Index& index) const {
    const auto accessor = [&](const View& view) {
      return [data = frame.at<T>(view, index.data()), down = view.strides[tiling_.row_axis],
              across = view.strides[tiling_.col_axis]](int64_t row, int64_t col) -> T& {
        return data[row * down + col * across];
      };
    };
    const auto scale = accessor(scale_);
    const auto shift = accessor(shift_);
    const auto out = accessor(out_);
    const auto advance = [&](Running& value, int64_t row, int64_t col) {
      value = row == 0 ? shift(row, col) : scale(row, col) * value + shift(row, col);
      out(row, col) = static_cast<T>(value);
    };
    const int64_t rows = tiling_.rows;
    const int64_t cols = tiling_.cols_at(index);
    if (cols == 1) {
      Running value = 0;
      for (int64_t row = 0; row < rows; ++row) advance(value, row, 0);
      return;
    }
    std::array<Running, kLinesAtOnce> values{};
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < cols; ++col) advance(values[col], row, col);
    }
  }

  View scale_;
  View shift_;
  View out_;
  Tiling tiling_;
  Grid lines_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Scan& core, Kernel& kernel, const Target& /*target*/) {
  switch (kernel.outputs[0].dtype) {
    case DType::f32: return std::make_unique<ScanKernel<float, double>>(core, kernel);
    case DType::f64: return std::make_unique<ScanKernel<double, double>>(core, kernel);
    default: return std::make_unique<ScanKernel<uint64_t, uint64_t>>(core, kernel);
  }
}

}  // namespace weft::detail::cpu
