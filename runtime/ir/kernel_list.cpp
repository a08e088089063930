#include <weft/runtime/ir/kernel_list.h>

#include <algorithm>

namespace weft::detail {
namespace {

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

View KernelList::add_buffer(const Extents& dims, DType dtype) {
  buffers.push_back({Buffer::Kind::arena, dtype, element_count(dims)});
  return View::contiguous(static_cast<int>(buffers.size()) - 1, dtype, dims);
}

View KernelList::add_input(Buffer::Kind kind, int64_t index, const Extents& dims, DType dtype) {
  View view = add_buffer(dims, dtype);
  buffers.back().kind = kind;
  buffers.back().index = index;
  return view;
}

std::vector<bool> KernelList::roots() const {
  std::vector<bool> needed(buffers.size());
  const auto need = [&](const View& view) {
    if (view.size() > 0) needed[view.buffer] = true;
  };
  std::ranges::for_each(results, need);
  for (const Assignment& assignment : assignments) need(assignment.value);
  for (const Kernel& kernel : kernels) {
    if (kernel.involves_other_ranks()) std::ranges::for_each(kernel.outputs, need);
  }
  return needed;
}

std::vector<bool> KernelList::kernels_not_needed_for(std::vector<bool> needed) const {
  std::vector<bool> dead(kernels.size(), true);
  for (auto index = std::ssize(kernels) - 1; index >= 0; --index) {
    const Kernel& kernel = kernels[index];
    for_each_write(kernel, [&](const View& view) {
      if (needed[view.buffer]) dead[index] = false;
    });
    if (!dead[index]) for_each_read(kernel, [&](const View& view) { needed[view.buffer] = true; });
  }
  return dead;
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

int64_t kernels_in(const Kernel& kernel) {
  int64_t count = 1;
  if (const auto* loop = std::get_if<Loop>(&kernel.core)) {
    for (const Kernel& inner : loop->body->kernels) count += kernels_in(inner);
  }
  return count;
}

}  // namespace weft::detail
