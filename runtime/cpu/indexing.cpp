// Gather and scatter walk the same three views: a dense one, the indices, and the indexed one.
#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/grid.h>
#include <weft/runtime/ir/loop_nest.h>

#include <cstring>
#include <utility>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kTileElements = 4096;

struct Copy {
  static constexpr bool kWritesIndexed = false;
  template <class T>
  static void apply(T& dense, const T& indexed) {
    std::memcpy(&dense, &indexed, sizeof(T));
  }
};

struct Replace {
  static constexpr bool kWritesIndexed = true;
  template <class T>
  static void apply(const T& dense, T& indexed) {
    std::memcpy(&indexed, &dense, sizeof(T));
  }
};

struct Accumulate {
  static constexpr bool kWritesIndexed = true;
  template <class T>
  static void apply(const T& dense, T& indexed) {
    indexed += dense;
  }
};

template <class T, class Action>
class IndexingKernel final : public CpuKernel {
 public:
  IndexingKernel(View dense, View indices, View indexed, int axis)
      : dense_(std::move(dense)),
        indices_(std::move(indices)),
        indexed_(std::move(indexed)),
        index_stride_(std::exchange(indexed_.strides[axis], 0)),
        nest_(make_nest(axis)),
        tiling_(tile()),
        parallel_(tiling_, nest_.axes(false)),
        serial_(tiling_, nest_.axes(true)) {}

  int64_t tasks() const override { return parallel_.count(); }

  void run(const Frame& frame) const override {
    const auto body = [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      Index index;
      parallel_.for_each(begin, end, index, [&] {
        serial_.for_each(0, serial_.count(), index, [&] { run_tile(frame, index); });
      });
    };
    frame.parallel_for(tasks(), dense_.size() * 4, body);
  }

 private:
  // Indices along `axis` may collide, so one thread writes them, in order.
  LoopNest make_nest(int axis) {
    std::vector<bool> in_order(dense_.rank());
    in_order[axis] = Action::kWritesIndexed;
    LoopNest nest({&dense_, &indices_, &indexed_}, View::contiguous(-1, dense_.dtype, dense_.dims),
                  in_order);
    while (nest.rank() < 2) nest.add_axis(false);
    return nest;
  }

  Tiling tile() const {
    const Extents& dims = nest_.dims();
    const int last = nest_.rank() - 1;
    const int64_t cols = even_piece(dims[last], kTileElements);
    return {dims, last - 1, last, std::min(kTileElements / cols, dims[last - 1]), cols};
  }

  void run_tile(const Frame& frame, const Index& index) const {
    const int64_t cols = tiling_.cols_at(index);
    const int64_t dense_step = dense_.strides[tiling_.col_axis];
    const int64_t indices_step = indices_.strides[tiling_.col_axis];
    const int64_t indexed_step = indexed_.strides[tiling_.col_axis];
    T* const dense_corner = frame.at<T>(dense_, index.data());
    T* const indexed_corner = frame.at<T>(indexed_, index.data());
    const int64_t* const indices_corner = frame.at<int64_t>(indices_, index.data());
    for (int64_t row = 0; row < tiling_.rows_at(index); ++row) {
      T* dense = dense_corner + row * dense_.strides[tiling_.row_axis];
      T* indexed = indexed_corner + row * indexed_.strides[tiling_.row_axis];
      const int64_t* indices = indices_corner + row * indices_.strides[tiling_.row_axis];
      if (indices_step == 0 && dense_step == 1 && indexed_step == 1) {
        indexed += *indices * index_stride_;
        for (int64_t col = 0; col < cols; ++col) Action::apply(dense[col], indexed[col]);
        continue;
      }
      for (int64_t col = 0; col < cols; ++col) {
        Action::apply(dense[col * dense_step],
                      indexed[col * indexed_step + indices[col * indices_step] * index_stride_]);
      }
    }
  }

  View dense_;
  View indices_;
  View indexed_;
  int64_t index_stride_;
  LoopNest nest_;
  Tiling tiling_;
  Grid parallel_;
  Grid serial_;
};

template <class T, class Action>
std::unique_ptr<CpuKernel> make(const View& dense, const View& indices, const View& indexed,
                                int axis) {
  return std::make_unique<IndexingKernel<T, Action>>(dense, indices, indexed, axis);
}

// Moving elements depends only on their width.
template <class Action>
auto mover(DType dtype) {
  const int64_t bytes = size_of(dtype);
  return bytes == 1   ? make<uint8_t, Action>
         : bytes == 2 ? make<uint16_t, Action>
         : bytes == 4 ? make<uint32_t, Action>
                      : make<uint64_t, Action>;
}

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Gather& core, Kernel& kernel, const Target& /*target*/) {
  const auto factory = mover<Copy>(kernel.outputs[0].dtype);
  return factory(kernel.outputs[0], kernel.operands[1], kernel.operands[0], core.axis);
}

std::unique_ptr<CpuKernel> prepare(const Scatter& core, Kernel& kernel, const Target& /*target*/) {
  const DType dtype = kernel.outputs[0].dtype;
  const auto factory = core.request == Write::replace ? mover<Replace>(dtype)
                       : dtype == DType::f32          ? make<float, Accumulate>
                       : dtype == DType::f64          ? make<double, Accumulate>
                                                      : make<uint64_t, Accumulate>;
  return factory(kernel.operands[1], kernel.operands[0], kernel.outputs[0], core.axis);
}

}  // namespace weft::detail::cpu
