// Gradients of slices and gathers are mostly zeros. Adding n of them as whole tensors costs n
// passes over the whole, where adding each piece in place costs one pass in all.
#include <weft/runtime/passes/passes.h>

#include <algorithm>

namespace weft::detail {
namespace {

using Kind = Instruction::Kind;

// Whether the kernel is nothing but `load + load`, into a buffer of its own.
bool is_plain_addition(const Kernel& kernel, const KernelList& list) {
  const Stage& stage = kernel.after;
  return kernel.is_elementwise() && stage.loads.size() == 2 && stage.code.size() == 3 &&
         stage.code[2].kind == Kind::apply && stage.code[2].fn == ScalarFn::add &&
         stage.loads[0].buffer != stage.loads[1].buffer &&
         !list.buffers[stage.stores[0].view.buffer].assembled;
}

// Whether the kernels fill their buffer with zeros and then only add to it.
bool adds_to_zeros(const std::vector<int>& writers, const KernelList& list) {
  if (writers.empty() || !list.kernels[writers[0]].is_elementwise()) return false;
  const Stage& fill = list.kernels[writers[0]].after;
  const auto adds = [&](int writer) {
    const Kernel& kernel = list.kernels[writer];
    const auto* scatter = std::get_if<Scatter>(&kernel.core);
    if (scatter != nullptr) return scatter->request == Write::add;
    return kernel.is_elementwise() && kernel.after.stores[0].request == Write::add;
  };
  return fill.code.size() == 1 && fill.code[0].kind == Kind::constant && fill.code[0].bits == 0 &&
         list.is_whole(fill.stores[0].view) &&
         std::all_of(writers.begin() + 1, writers.end(), adds);
}

}  // namespace

void accumulate(KernelList& list) {
  const std::vector<bool> roots = list.roots();
  const std::vector<std::vector<int>> readers = list.readers();
  const std::vector<std::vector<int>> writers = list.writers();
  const auto is_sparse = [&](const View& view) {
    return list.buffers[view.buffer].assembled && !roots[view.buffer] &&
           readers[view.buffer].size() == 1 && list.is_whole(view) &&
           adds_to_zeros(writers[view.buffer], list);
  };

  std::vector<std::vector<int>> pieces_after(list.kernels.size());
  std::vector<bool> displaced(list.kernels.size());
  bool changed = false;
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    Kernel& kernel = list.kernels[index];
    if (!is_plain_addition(kernel, list)) continue;
    const int sparse = is_sparse(kernel.after.loads[1]) ? 1 : 0;
    if (!is_sparse(kernel.after.loads[sparse])) continue;
    const View sum = kernel.after.stores[0].view;
    const std::vector<int>& old_writers = writers[kernel.after.loads[sparse].buffer];
    for (const int writer : old_writers) {
      for_each_write(list.kernels[writer], [&](View& view) { view.buffer = sum.buffer; });
      displaced[writer] = true;
    }
    pieces_after[index].assign(old_writers.begin() + 1, old_writers.end());
    kernel = copy_kernel(kernel.after.loads[1 - sparse], sum, kernel.source);
    list.buffers[sum.buffer].assembled = true;
    changed = true;
  }
  if (!changed) return;

  std::vector<Kernel> kernels;
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    if (!displaced[index]) kernels.push_back(std::move(list.kernels[index]));
    for (const int piece : pieces_after[index]) kernels.push_back(std::move(list.kernels[piece]));
  }
  list.kernels = std::move(kernels);
}

}  // namespace weft::detail
