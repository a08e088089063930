#include <weft/graph/term.h>
#include <weft/runtime/kernel.h>

#include <algorithm>

namespace weft::detail {
namespace {

size_t arity(const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::apply) return info_of(instruction.fn).arity;
  return instruction.kind == Instruction::Kind::cast ? 1 : 0;
}

template <class ForEach>
std::vector<std::vector<int>> kernels_by_buffer(const KernelList& list, const ForEach& for_each) {
  std::vector<std::vector<int>> found(list.buffers.size());
  for (int index = 0; index < std::ssize(list.kernels); ++index) {
    for_each(list.kernels[index], [&](const View& view) {
      std::vector<int>& kernels = found[view.buffer];
      if (kernels.empty() || kernels.back() != index) kernels.push_back(index);
    });
  }
  return found;
}

}  // namespace

std::span<int> Instruction::operands() { return {args.data(), arity(*this)}; }
std::span<const int> Instruction::operands() const { return {args.data(), arity(*this)}; }

std::vector<View*> views_of(Stage& stage) {
  std::vector<View*> views;
  for (Store& store : stage.stores) views.push_back(&store.view);
  for (View& load : stage.loads) views.push_back(&load);
  return views;
}

Kernel copy_kernel(const View& from, const View& to, const Node& source) {
  const Stage stage{from.dims, {from}, {{Instruction::Kind::load, from.dtype}}, {{to, 0}}};
  return {.core = Map{}, .after = stage, .source = source};
}

bool can_overwrite(const Kernel& kernel, int written, int read) {
  int64_t unmatched = 0;
  for_each_read(kernel, [&](const View& view) { unmatched += view.buffer == read ? 1 : 0; });
  for (const Stage* stage : {&kernel.before, &kernel.after}) {
    for (const Store& store : stage->stores) {
      if (store.view.buffer != written) continue;
      View same_elements = store.view;
      same_elements.buffer = read;
      unmatched -= std::ranges::count(stage->loads, same_elements);
    }
  }
  return unmatched == 0;
}

View KernelList::add_buffer(const Extents& dims, DType dtype) {
  buffers.push_back({Buffer::Kind::arena, dtype, element_count(dims)});
  return View::contiguous(static_cast<int>(buffers.size()) - 1, dtype, dims);
}

std::vector<bool> KernelList::roots() const {
  std::vector<bool> needed(buffers.size());
  for (const View& result : results) needed[result.buffer] = true;
  for (const Assignment& assignment : assignments) needed[assignment.value.buffer] = true;
  return needed;
}

std::vector<std::vector<int>> KernelList::readers() const {
  return kernels_by_buffer(*this, [](auto& kernel, auto visit) { for_each_read(kernel, visit); });
}

std::vector<std::vector<int>> KernelList::writers() const {
  return kernels_by_buffer(*this, [](auto& kernel, auto visit) { for_each_write(kernel, visit); });
}

void KernelList::remove_kernels(const std::vector<bool>& unwanted) {
  std::erase_if(kernels, [&](const Kernel& kernel) { return unwanted[&kernel - kernels.data()]; });
}

}  // namespace weft::detail
