#include <weft/runtime/cuda/gemm_epilogue.h>
#include <weft/runtime/cuda/passes/passes.h>
#include <weft/runtime/ir/stage_builder.h>

#include <algorithm>

namespace weft::detail::cuda {
namespace {

// Ends the kernel's last stage with a store of `value`. Returns the map that does the rest, if any.
std::optional<Kernel> split_at(Kernel& kernel, int value, const std::vector<bool>& is_assigned,
                               KernelList& list) {
  Stage& own = kernel.after;
  Stage rest = own;
  const auto kept = std::ranges::find_if(rest.stores, [&](const Store& store) {
    return store.value == value && list.is_whole(store.view) && !is_assigned[store.view.buffer] &&
           !list.buffers[store.view.buffer].assembled;
  });
  const bool is_stored = kept != rest.stores.end();
  const View place = is_stored ? kept->view : list.add_buffer(own.dims, own.code[value].dtype);
  if (is_stored) rest.stores.erase(kept);
  own.stores = {{place, value}};
  tidy(own);
  if (rest.stores.empty()) return std::nullopt;

  rest.code[value] = {
      Instruction::Kind::load, place.dtype, {}, {static_cast<int>(rest.loads.size())}};
  rest.loads.push_back(place);
  tidy(rest);
  return Kernel{.core = Map{}, .after = std::move(rest), .source = kernel.source};
}

}  // namespace

void split_cores(KernelList& list) {
  std::vector<bool> is_assigned(list.buffers.size());
  for (const Assignment& assignment : list.assignments) is_assigned[assignment.value.buffer] = true;
  const auto updates = [&](const Store& store) { return is_assigned[store.view.buffer]; };
  std::vector<Kernel> kernels;
  for (Kernel& kernel : list.kernels) {
    std::optional<Kernel> rest;
    const std::vector<Instruction>& code = kernel.after.code;
    if (kernel.is<Matmul>() && is_float(kernel.operands[0].dtype)) {
      orient_product(kernel);
      rest = split_at(kernel, epilogue_of(kernel, list.buffers).value, is_assigned, list);
      kernel.pinned = true;
    } else if (kernel.is<Reduce>() && code.size() > 1 &&
               std::ranges::any_of(kernel.after.stores, updates)) {
      const auto core = std::ranges::find(code, Instruction::Kind::core, &Instruction::kind);
      if (core != code.end())
        rest = split_at(kernel, static_cast<int>(core - code.begin()), is_assigned, list);
    }
    kernels.push_back(std::move(kernel));
    if (rest) kernels.push_back(std::move(*rest));
  }
  list.kernels = std::move(kernels);
}

}  // namespace weft::detail::cuda
