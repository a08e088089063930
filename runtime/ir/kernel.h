#pragma once

#include <weft/runtime/ir/cores.h>
#include <weft/runtime/ir/stage.h>

namespace weft::detail {

/// A core that can be fused writes through the stores of `after`, and any other to `outputs`. Only
/// a reduction has a `before`.
struct Kernel {
  Core core;
  std::vector<View> operands = {};
  std::vector<View> outputs = {};
  Stage before = {};
  Stage after = {};
  Node source = {};     ///< The node that issued it.
  bool pinned = false;  ///< Takes no part in fusion.
  /// The back end would like to run it at once with the kernel before. So no buffer of one takes
  /// the place of another's.
  bool joins_previous = false;

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(core);
  }
  const Traits& traits() const {
    return *std::visit([](const auto& kind) { return &kind.kTraits; }, core);
  }
  bool can_fail() const { return traits().can_fail; }
  bool involves_other_ranks() const { return traits().effects == Effects::other_ranks; }
  bool is_elementwise() const { return traits().fusing == Fusing::elementwise; }
};

template <class AnyKernel, class Visit>
void for_each_read(AnyKernel& kernel, const Visit& visit) {
  for (auto* views : {&kernel.operands, &kernel.before.loads, &kernel.after.loads}) {
    for (auto& view : *views) visit(view);
  }
}

template <class AnyKernel, class Visit>
void for_each_write(AnyKernel& kernel, const Visit& visit) {
  for (auto& output : kernel.outputs) visit(output);
  for (auto* stores : {&kernel.before.stores, &kernel.after.stores}) {
    for (auto& store : *stores) visit(store.view);
  }
}

template <class AnyKernel, class Visit>
void for_each_view(AnyKernel& kernel, const Visit& visit) {
  for_each_read(kernel, visit);
  for_each_write(kernel, visit);
}

/// The first kernel, and those that join it.
template <class AnyKernel>
std::span<AnyKernel> joined_at_start(std::span<AnyKernel> kernels) {
  size_t count = 1;
  while (count < kernels.size() && kernels[count].joins_previous) ++count;
  return kernels.first(count);
}

/// (A B)' = B' A', so a product whose result is stored transposed is computed transposed.
void orient_product(Kernel& kernel);

/// A kernel that copies `from` to `to`.
Kernel copy_kernel(const View& from, const View& to, const Node& source);

/// Whether `kernel` may put what it writes to the buffer `written` where the buffer `read` is:
/// it reads each element of that only at the index where it writes the same element.
bool can_overwrite(const Kernel& kernel, int written, int read);

}  // namespace weft::detail
