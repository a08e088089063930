// A buffer of f32 that holds only bf16 gets a twin in bf16, which is written in the same pieces.
// Pruning then drops the wide one, unless something else reads it.
#include <weft/runtime/backend/narrow_factors.h>
#include <weft/runtime/cpu/product/paired_factors.h>
#include <weft/runtime/cpu/vector_loops.h>
#include <weft/runtime/ir/stage_builder.h>

#include <map>

namespace weft::detail::cpu {
namespace {

class FactorPairing {
 public:
  explicit FactorPairing(KernelList& list)
      : list_(list), narrow_(list), is_exact_(list.buffers.size()) {
    std::vector<bool> is_written(list.buffers.size());
    for (const Kernel& kernel : list.kernels) {
      const bool is_exact = writes_only_bf16(kernel);
      for_each_write(kernel, [&](const View& view) {
        is_exact_[view.buffer] = is_exact && (is_exact_[view.buffer] || !is_written[view.buffer]);
        is_written[view.buffer] = true;
      });
    }
  }

  void run() {
    for (Kernel& kernel : list_.kernels) {
      const auto is_exact = [&](const View& factor) { return is_exact_[factor.buffer]; };
      if (!kernel.is<Matmul>() || !std::ranges::all_of(kernel.operands, is_exact)) continue;
      for (View& factor : kernel.operands) {
        const std::optional<View> half = narrow_.behind(factor);
        factor = half ? *half : in_twin(factor);
      }
    }
    if (!twins_.empty()) write_twins();
  }

 private:
  bool writes_only_bf16(const Kernel& kernel) const {
    const Stage& stage = kernel.after;
    if (!kernel.is<Map>() || kernel.pinned || stage.stores[0].request != Write::replace ||
        stage.stores[0].view.dtype != DType::f32) {
      return false;
    }
    if (const std::optional<View> half = widened_load(stage)) return half->dtype == DType::bf16;
    if (stage.code.size() != 1) return false;
    // Zeros, or a copy.
    return stage.loads.empty() ? stage.code[0].bits == 0 : is_exact_[stage.loads[0].buffer];
  }

  View in_twin(View view) {
    const auto [twin, is_new] = twins_.try_emplace(view.buffer, list_.buffers.size());
    if (is_new) {
      Buffer buffer = list_.buffers[view.buffer];
      buffer.dtype = DType::bf16;
      list_.buffers.push_back(buffer);
    }
    view.buffer = twin->second;
    view.dtype = DType::bf16;
    return view;
  }

  // The same piece, for the twin.
  Kernel narrowed(const Kernel& writer) {
    const Stage& wide = writer.after;
    StageBuilder builder({.dims = wide.dims}, list_.buffers);
    const int value = wide.loads.empty()
                          ? builder.add(Expr(0, DType::bf16))
                          : builder.load(narrow_.behind(wide.loads[0]).value_or(wide.loads[0]));
    const int narrow = builder.cast(value, DType::bf16);
    builder.stage().stores = {{in_twin(wide.stores[0].view), narrow}};
    return {.core = Map{}, .after = builder.stage(), .source = writer.source};
  }

  void write_twins() {
    std::vector<Kernel> kernels;
    for (const Kernel& kernel : list_.kernels) {
      if (kernel.is<Map>() && twins_.contains(kernel.after.stores[0].view.buffer))
        kernels.push_back(narrowed(kernel));
      kernels.push_back(kernel);
    }
    list_.kernels = std::move(kernels);
  }

  KernelList& list_;
  const NarrowFactors narrow_;
  std::vector<bool> is_exact_;  // Per buffer of f32, whether all its values are of bf16.
  std::map<int, int> twins_;
};

}  // namespace

void pair_factors(KernelList& list) {
  if (prefers_bf16_pairs()) FactorPairing(list).run();
}

}  // namespace weft::detail::cpu
