#include <weft/graph/memory.h>
#include <weft/runtime/cuda/passes/passes.h>
#include <weft/runtime/ir/stage_builder.h>

#include <algorithm>

namespace weft::detail::cuda {
namespace {

using library::Convolution;

constexpr int64_t kChannelsInAPack = 8;
constexpr int64_t kLeastFoldedChannels = 16;
constexpr int64_t kMostElementsForCudnn = int64_t{1} << 31;

// Views have their channels last, and before those the axis whose taps are folded.
class TapFolder {
 public:
  explicit TapFolder(KernelList& list) : list_(list) {}

  void run() {
    for (Kernel& kernel : list_.kernels) {
      auto* const core = std::get_if<LibraryCall>(&kernel.core);
      auto* const call = core != nullptr ? std::get_if<Convolution>(&core->call) : nullptr;
      source_ = kernel.source;
      if (call != nullptr && suits(*call, kernel)) {
        fold(*call, kernel);
      } else {
        kernels_.push_back(std::move(kernel));
      }
    }
    list_.kernels = std::move(kernels_);
  }

 private:
  static int64_t width_of(const View& view) { return view.dims.end()[-2]; }
  static int64_t taps_in_a_row(const View& w) { return width_of(w) * w.dims.back(); }

  // The shape of `view` with so many places along the folded axis, each with a row of taps of `w`.
  static Extents folded_dims(const View& view, int64_t width, const View& w) {
    Extents dims = view.dims;
    dims.end()[-2] = width;
    dims.back() = round_up(taps_in_a_row(w), kChannelsInAPack);
    return dims;
  }

  static bool suits(const Convolution& call, const Kernel& kernel) {
    const auto [x, w, y] = call.in_order(kernel.operands[0], kernel.operands[1], kernel.outputs[0]);
    return call.gives != Convolution::Gives::x && is_half(x.dtype) && call.dilation.back() == 1 &&
           x.dims.back() == w.dims.back() && x.dims.back() < kChannelsInAPack &&
           taps_in_a_row(w) >= kLeastFoldedChannels &&
           element_count(folded_dims(x, width_of(y), w)) < kMostElementsForCudnn;
  }

  void fold(Convolution& call, Kernel& kernel) {
    const auto [x, w, y] = call.in_order(kernel.operands[0], kernel.operands[1], kernel.outputs[0]);
    kernel.operands[0] = rows_of_windows(x, w, width_of(y), call);
    call.stride.back() = 1;
    call.padding.back() = 0;
    const View folded = list_.add_buffer(folded_dims(w, 1, w), w.dtype);
    View taps = folded;
    taps.dims = w.dims;
    taps.strides.end()[-2] = w.dims.back();
    if (w.dims.back() == 1) taps.strides.back() = 0;
    if (call.gives == Convolution::Gives::y) {
      list_.buffers[folded.buffer].assembled = true;
      store(folded, 0);
      store(taps, w);
      kernel.operands[1] = folded;
      kernels_.push_back(std::move(kernel));
    } else {
      kernel.outputs[0] = folded;
      kernels_.push_back(std::move(kernel));
      store(w, taps);
    }
  }

  // What each of `count` windows sees of each row of `x`, filled up with zeros.
  View rows_of_windows(const View& x, const View& w, int64_t count, const Convolution& call) {
    const int axis = x.rank() - 2;
    const Extents dims = folded_dims(x, count, w);
    const int64_t end = call.padding.back() + width_of(x);
    Extents wide = x.dims;
    wide[axis] =
        std::max(end, (count - 1) * call.stride.back() + ceil_div(dims.back(), x.dims.back()));
    const View padded = list_.add_buffer(wide, x.dtype);
    list_.buffers.back().assembled = true;
    store(padded.slice(axis, 0, call.padding.back()), 0);
    store(padded.slice(axis, end, wide[axis] - end), 0);
    store(padded.slice(axis, call.padding.back(), width_of(x)), x);

    View windows = padded;
    windows.dims = dims;
    windows.strides[axis] = count > 1 ? call.stride.back() * x.dims.back() : 0;
    windows.strides.back() = 1;
    // What lies beyond a window may be a NaN, which a tap of 0 would let through.
    Tensor is_seen = Tensor::zeros({dims.back()}, DType::boolean);
    std::fill_n(is_seen.data<bool>().begin(), taps_in_a_row(w), true);
    const View mask = list_.add_buffer({dims.back()}, DType::boolean);
    list_.buffers.back().kind = Buffer::Kind::constant;
    list_.buffers.back().value = is_seen;
    View rows = list_.add_buffer(dims, x.dtype);
    store(rows, where(Expr(mask), windows, 0));
    return rows;
  }

  void store(const View& to, const Expr& value) {
    if (to.size() == 0) return;
    StageBuilder builder({to.dims}, list_.buffers);
    const int stored = builder.add(value.cast(to.dtype));
    builder.stage().stores = {{to, stored}};
    tidy(builder.stage());
    kernels_.push_back({.core = Map{}, .after = std::move(builder.stage()), .source = source_});
  }

  KernelList& list_;
  std::vector<Kernel> kernels_;
  Node source_;
};

}  // namespace

void fold_taps(KernelList& list) { TapFolder(list).run(); }

}  // namespace weft::detail::cuda
