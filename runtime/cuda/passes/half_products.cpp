#include <weft/runtime/backend/narrow_factors.h>
#include <weft/runtime/cuda/passes/passes.h>

#include <map>

namespace weft::detail::cuda {
namespace {

// A convolution's padded input and its taps are put together from copies and zeros. Where those
// copies are of widened halves, the same can be put together from the halves.
class HalfFactors {
 public:
  explicit HalfFactors(KernelList& list) : list_(list), narrow_(list), writers_(list.writers()) {}

  /// The kernels that make it join `added`.
  std::optional<View> of(View wide, std::vector<Kernel>& added) {
    if (!list_.buffers[wide.buffer].assembled) return narrow_.behind(wide);
    const auto [twin, is_new] = twins_.try_emplace(wide.buffer);
    if (is_new) twin->second = twin_of(wide.buffer, added);
    if (!twin->second) return std::nullopt;
    wide.buffer = *twin->second;
    wide.dtype = list_.buffers[wide.buffer].dtype;
    return wide;
  }

 private:
  std::optional<int> twin_of(int buffer, std::vector<Kernel>& added) {
    std::vector<Kernel> writers;
    std::optional<DType> dtype;
    for (const int index : writers_[buffer]) {
      Kernel& writer = writers.emplace_back(list_.kernels[index]);
      Stage& stage = writer.after;
      if (!writer.is<Map>() || !plain_store(stage)) return std::nullopt;
      if (stage.loads.empty() && stage.code[0].bits == 0) continue;
      const std::optional<View> half =
          stage.loads.empty() ? std::nullopt : narrow_.behind(stage.loads[0]);
      if (!half || dtype.value_or(half->dtype) != half->dtype) return std::nullopt;
      dtype = half->dtype;
      stage.loads[0] = *half;
    }
    if (!dtype) return std::nullopt;
    const int twin = list_.add_buffer({list_.buffers[buffer].count}, *dtype).buffer;
    list_.buffers[twin].assembled = true;
    for (Kernel& writer : writers) {
      View& stored = writer.after.stores[0].view;
      stored.buffer = twin;
      stored.dtype = writer.after.code[0].dtype = *dtype;
      added.push_back(std::move(writer));
    }
    return twin;
  }

  KernelList& list_;
  const NarrowFactors narrow_;
  const std::vector<std::vector<int>> writers_;
  std::map<int, std::optional<int>> twins_;
};

}  // namespace

void multiply_halves_directly(KernelList& list) {
  HalfFactors halves(list);
  std::vector<Kernel> kernels;
  for (Kernel kernel : list.kernels) {
    if (kernel.is<Matmul>()) {
      const std::optional<View> a = halves.of(kernel.operands[0], kernels);
      const std::optional<View> b = halves.of(kernel.operands[1], kernels);
      if (a && b && a->dtype == b->dtype) kernel.operands = {*a, *b};
    }
    kernels.push_back(std::move(kernel));
  }
  list.kernels = std::move(kernels);
}

}  // namespace weft::detail::cuda
