#include <weft/graph/format.h>
#include <weft/runtime/ir/steadiness.h>
#include <weft/runtime/passes/derive.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::detail {
namespace {

// Kernels that touch fewer elements than this cost no more than looking whether they must run.
constexpr int64_t kLeastDerivedElements = 256;

class Deriver {
 public:
  explicit Deriver(KernelList& list)
      : list_(list),
        steadiness_(list),
        leader_(list.buffers.size()),
        read_by_step_(list.buffers.size()),
        read_by_varying_(list.buffers.size()) {
    std::iota(leader_.begin(), leader_.end(), 0);
    for (const Kernel& kernel : list.kernels) note(kernel);
  }

  void offer_groups(const KeepDerived& keep) {
    std::vector<bool> taken(list_.kernels.size());
    for (const std::vector<int>& group : groups()) {
      if (!is_worth_keeping(group)) continue;
      std::vector<int> values;
      std::optional<int64_t> index = keep(derivation_of(group, values));
      if (!index) continue;
      for (const int kernel : group) taken[kernel] = true;
      for (const int buffer : values) {
        list_.buffers[buffer].kind = Buffer::Kind::variable;
        list_.buffers[buffer].index = (*index)++;
      }
    }
    list_.remove_kernels(taken);
  }

 private:
  static int written_by(const Kernel& kernel) {
    return (kernel.outputs.empty() ? kernel.after.stores[0].view : kernel.outputs[0]).buffer;
  }

  void note(const Kernel& kernel) {
    const int written = written_by(kernel);
    if (steadiness_.lasts[written]) {
      return for_each_view(kernel, [&](const View& view) {
        if (list_.buffers[view.buffer].kind == Buffer::Kind::arena)
          leader_[leader_of(view.buffer)] = leader_of(written);
      });
    }
    for_each_read(kernel, [&](const View& view) {
      read_by_step_[view.buffer] = true;
      if (steadiness_.varies[written]) read_by_varying_[view.buffer] = true;
    });
  }

  int leader_of(int buffer) {
    while (leader_[buffer] != buffer) buffer = leader_[buffer] = leader_[leader_[buffer]];
    return buffer;
  }

  std::vector<std::vector<int>> groups() {
    std::vector<std::vector<int>> groups;
    std::map<int, size_t> positions;
    for (int index = 0; index < std::ssize(list_.kernels); ++index) {
      const int written = written_by(list_.kernels[index]);
      if (!steadiness_.lasts[written]) continue;
      const auto [entry, is_new] = positions.try_emplace(leader_of(written), groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(index);
    }
    return groups;
  }

  // A step in which nothing varies is rarely run twice.
  bool is_worth_keeping(const std::vector<int>& group) const {
    bool is_needed_again = false;
    int64_t elements = 0;
    for (const int index : group) {
      const Kernel& kernel = list_.kernels[index];
      for_each_view(kernel, [&](const View& view) {
        elements += std::min(view.size(), kLeastDerivedElements);
      });
      for_each_write(kernel, [&](const View& view) {
        is_needed_again = is_needed_again || read_by_varying_[view.buffer];
      });
    }
    return is_needed_again && elements >= kLeastDerivedElements;
  }

  // Buffers are numbered as they appear, so equal work gives an equal list in any step.
  Derivation derivation_of(const std::vector<int>& group, std::vector<int>& values) const {
    Derivation derivation{};
    derivation.list.facts = {Fact::scheduled};
    std::vector<Buffer>& buffers = derivation.list.buffers;
    std::map<int, int> renamed;
    const auto rename = [&](View& view) {
      const auto [entry, is_new] = renamed.try_emplace(view.buffer, buffers.size());
      if (is_new) {
        Buffer& buffer = buffers.emplace_back(list_.buffers[view.buffer]);
        if (buffer.kind == Buffer::Kind::arena && read_by_step_[view.buffer])
          values.push_back(view.buffer);
        if (buffer.kind == Buffer::Kind::variable) {
          derivation.sources.push_back(buffer.index);
          buffer.index = std::ssize(derivation.sources) - 1;
        }
      }
      view.buffer = entry->second;
    };
    for (const int index : group)
      for_each_view(derivation.list.kernels.emplace_back(list_.kernels[index]), rename);
    int64_t index = std::ssize(derivation.sources);
    for (const int value : values) {
      buffers[renamed[value]].kind = Buffer::Kind::variable;
      buffers[renamed[value]].index = index++;
    }
    return derivation;
  }

  KernelList& list_;
  const Steadiness steadiness_;
  std::vector<int> leader_;  // Of each buffer's group, at the end of a chain of these.
  std::vector<bool> read_by_step_;
  std::vector<bool> read_by_varying_;
};

// A product does better to pack each block as it comes to it, while that is in the cache.
void undo_panels(KernelList& list) {
  std::map<int, View> unpacked;
  std::vector<bool> undone;
  for (Kernel& kernel : list.kernels) {
    const auto* pack = std::get_if<Pack>(&kernel.core);
    undone.push_back(pack != nullptr && pack->packing == Packing::panels);
    if (undone.back()) unpacked[kernel.outputs[0].buffer] = kernel.operands[0];
    auto* product = std::get_if<Matmul>(&kernel.core);
    if (product == nullptr || !unpacked.contains(kernel.operands[1].buffer)) continue;
    kernel.operands[1] = unpacked[kernel.operands[1].buffer];
    product->packing = Packing::none;
  }
  list.remove_kernels(undone);
}

}  // namespace

void derive(KernelList& list, const KeepDerived& keep) {
  if (!list.facts.contains({Fact::updates_pending, Fact::roots_separate}))
    fail("derive needs a list whose updates are pending, and whose roots are separate");
  if (keep) Deriver(list).offer_groups(keep);
  undo_panels(list);
}

}  // namespace weft::detail
