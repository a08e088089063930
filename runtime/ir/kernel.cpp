#include <weft/graph/term.h>
#include <weft/runtime/ir/kernel.h>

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

View widest_load(const Stage& stage, const std::vector<Buffer>& buffers) {
  View lead = View::contiguous(-1, DType::f32, stage.dims);
  int64_t widest = 0;
  for (const View& load : stage.loads) {
    int64_t bytes = buffers[load.buffer].kind == Buffer::Kind::iota ? 0 : size_of(load.dtype);
    for (int axis = 0; axis < load.rank(); ++axis) {
      if (load.strides[axis] != 0) bytes *= load.dims[axis];
    }
    if (bytes > widest) lead = load;
    widest = std::max(widest, bytes);
  }
  return lead;
}

Extents product_dims(const Matmul& core, const View& a, const View& b) {
  const int batch_axes = b.rank() - core.depth_axes - 1;
  Extents dims(a.dims.begin(), a.dims.begin() + batch_axes);
  dims.push_back(element_count({a.dims.begin() + batch_axes, a.dims.end() - core.depth_axes}));
  dims.push_back(b.dims.back());
  return dims;
}

void orient_product(Kernel& kernel) {
  const View& stored = kernel.after.stores[0].view;
  const int rank = stored.rank();
  const bool is_plain = std::get<Matmul>(kernel.core).depth_axes == 1 &&
                        kernel.operands[0].rank() == rank && kernel.operands[1].rank() == rank;
  if (!is_plain || stored.strides[rank - 2] != 1 || stored.strides[rank - 1] <= 1) return;
  for_each_view(kernel, [&](View& view) { view = view.move_axis(rank - 2, rank - 1); });
  std::swap(kernel.operands[0], kernel.operands[1]);
  std::swap(kernel.after.dims[rank - 2], kernel.after.dims[rank - 1]);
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
  for (const Kernel& kernel : kernels) {
    if (team != nullptr && kernel.is<Collective>()) needed[kernel.output->buffer] = true;
  }
  return needed;
}

std::vector<bool> KernelList::buffers_in_use() const {
  std::vector<bool> used(buffers.size());
  for (const Kernel& kernel : kernels) {
    for_each_view(kernel, [&](const View& view) { used[view.buffer] = true; });
  }
  return used;
}

size_t KernelList::fallible_length() const {
  return kernels.rend() -
         std::find_if(kernels.rbegin(), kernels.rend(), std::mem_fn(&Kernel::can_fail));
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
