#include <weft/graph/memory.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/cuda/passes/passes.h>

#include <algorithm>
#include <map>

namespace weft::detail::cuda {
namespace {

constexpr int64_t kHalvesInAPack = 8;
// A thinner product is not bound by its arithmetic, and would not make up for the copies.
constexpr int64_t kLeastPaddedSide = 64;

View cropped(const View& matrix, const Extents& dims) {
  return matrix.slice(0, 0, dims[0]).slice(1, 0, dims[1]);
}

class ProductPadder {
 public:
  explicit ProductPadder(KernelList& list)
      : list_(list), roots_(list.roots()), readers_(list.readers()) {}

  void run() {
    for (Kernel& kernel : list_.kernels) {
      if (kernel.is<Matmul>() && suits(kernel)) pad(kernel);
      kernels_.push_back(std::move(kernel));
    }
    list_.kernels = std::move(kernels_);
  }

 private:
  static bool suits(const Kernel& product) {
    const View& a = product.operands[0];
    const View& b = product.operands[1];
    if (!is_half(a.dtype) || b.rank() != 2) return false;
    const std::optional<View> matrix = as_matrix(a);
    return matrix && std::min({matrix->dims[0], b.dims[0], b.dims[1]}) >= kLeastPaddedSide;
  }

  static std::optional<View> as_matrix(const View& rows) {
    return rows.reshape({rows.size() / rows.dims.back(), rows.dims.back()});
  }

  void pad(Kernel& product) {
    View& a = product.operands[0];
    View& b = product.operands[1];
    a = *as_matrix(a);
    const auto padded_if = [](bool is_a_line, int64_t length) {
      return is_a_line ? round_up(length, kHalvesInAPack) : length;
    };
    const int64_t rows = padded_if(a.strides[0] == 1, a.dims[0]);
    const int64_t depth = padded_if(a.strides[0] != 1 || b.strides[0] == 1, a.dims[1]);
    const int64_t cols = padded_if(true, b.dims[1]);
    const Extents wanted{a.dims[0], b.dims[1]};
    a = padded(a, {rows, depth}, product.source);
    b = padded(b, {depth, cols}, product.source);
    if (wanted != Extents{rows, cols}) pad_result(product, {rows, cols}, wanted);
  }

  // It keeps its order in memory. A product and its gradients share one copy.
  View padded(const View& matrix, const Extents& dims, const Node& source) {
    if (matrix.dims == dims) return matrix;
    if (matrix.strides[0] == 1 && matrix.strides[1] != 1)
      return padded(matrix.move_axis(0, 1), {dims[1], dims[0]}, source).move_axis(0, 1);
    std::vector<std::pair<View, View>>& copies = copies_[matrix.buffer];
    for (const auto& [original, copy] : copies) {
      if (original == matrix && copy.dims == dims) return copy;
    }
    View copy = list_.add_buffer(dims, matrix.dtype);
    list_.buffers.back().assembled = true;
    for (const int axis : {0, 1}) {
      const View margin = copy.slice(axis, matrix.dims[axis], dims[axis] - matrix.dims[axis]);
      const Stage zeros{
          margin.dims, {}, {{Instruction::Kind::constant, copy.dtype}}, {{margin, 0}}};
      if (margin.size() > 0) kernels_.push_back({.core = Map{}, .after = zeros, .source = source});
    }
    kernels_.push_back(copy_kernel(matrix, cropped(copy, matrix.dims), source));
    copies.emplace_back(matrix, copy);
    return copy;
  }

  // `product` becomes the copy that crops the result, which is left for those readers that need it.
  void pad_result(Kernel& product, const Extents& dims, const Extents& wanted) {
    const View old = product.after.stores[0].view;
    Kernel* const rounding = only_rounding_of(old);
    const View result = list_.add_buffer(
        dims, rounding != nullptr ? rounding->after.stores[0].view.dtype : old.dtype);
    Kernel& larger = kernels_.emplace_back(product);
    larger.after.dims = dims;
    larger.after.stores[0].view = result;
    const View place = cropped(result, wanted);
    product = copy_kernel(place, *old.reshape(wanted), larger.source);
    if (rounding == nullptr) return read_in_place(old, place);

    // The rounding comes before the cropping, so that cuBLAS can do it.
    larger.after.code.push_back({Instruction::Kind::cast, result.dtype, {}, {0}});
    larger.after.stores[0].value = 1;
    larger.pinned = true;
    product.after.stores[0].view.dtype = list_.buffers[old.buffer].dtype = result.dtype;
    View load = rounding->after.loads[0];
    load.dtype = result.dtype;
    const View rounded = rounding->after.stores[0].view;
    const std::optional<View> direct = compose(place, load);
    *rounding = copy_kernel(direct.value_or(load), rounded, rounding->source);
    if (direct) read_in_place(rounded, *direct);
  }

  // The map that converts the result, if nothing else needs that.
  Kernel* only_rounding_of(const View& result) const {
    const std::vector<int>& readers = readers_[result.buffer];
    if (roots_[result.buffer] || readers.size() != 1) return nullptr;
    Kernel& reader = list_.kernels[readers[0]];
    const bool rounds = reader.is<Map>() && converted_load(reader.after) &&
                        !list_.buffers[reader.after.stores[0].view.buffer].assembled;
    return rounds ? &reader : nullptr;
  }

  void read_in_place(const View& old, const View& place) {
    for (const int reader : readers_[old.buffer]) {
      Kernel& kernel = list_.kernels[reader];
      if (kernel.traits().fusing == Fusing::never && !kernel.is<Gather>()) continue;
      for_each_read(kernel, [&](View& view) {
        if (view.buffer == old.buffer) view = compose(place, view).value_or(view);
      });
    }
  }

  KernelList& list_;
  const std::vector<bool> roots_;
  const std::vector<std::vector<int>> readers_;
  std::vector<Kernel> kernels_;
  std::map<int, std::vector<std::pair<View, View>>> copies_;  // By the buffers of the originals.
};

}  // namespace

void pad_products(KernelList& list) { ProductPadder(list).run(); }

}  // namespace weft::detail::cuda
