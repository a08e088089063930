#include <weft/graph/view_algebra.h>
#include <weft/runtime/cpu/product/row_order.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

// The whole `result` of a single product as (rows..., cols), with the strides that suit the map.
std::optional<View> layout_for(const Stage& map, const View& result) {
  const auto load = std::ranges::find(map.loads, result.buffer, &View::buffer);
  if (!is_permutation_of_whole(*load, result.size())) return std::nullopt;
  const View lead = map.stores[0].view.transpose(memory_order(*load));
  if (lead.dims.back() != result.dims.back() || lead.strides.back() == 1) return std::nullopt;

  std::vector<int> order = memory_order(lead);
  std::erase(order, lead.rank() - 1);
  order.push_back(lead.rank() - 1);
  const View layout = View::contiguous(result.buffer, result.dtype, lead.transpose(order).dims)
                          .transpose(inverse_of(order));
  return layout.is_contiguous() ? std::nullopt : std::optional(layout);
}

// Returns whether all of them could follow. Otherwise none does.
bool read_through(const View& layout, const std::vector<int>& readers, KernelList& list) {
  std::vector<std::pair<View*, View>> moved;
  bool can_follow = true;
  for (const int reader : readers) {
    Kernel& kernel = list.kernels[reader];
    for_each_read(kernel, [&](View& view) {
      if (view.buffer != layout.buffer) return;
      const std::optional<View> composed = compose(layout, view);
      can_follow = can_follow && composed && (kernel.is_elementwise() || kernel.is<Reduce>());
      if (can_follow) moved.emplace_back(&view, *composed);
    });
  }
  if (!can_follow) return false;
  for (auto& [view, becomes] : moved) *view = std::move(becomes);
  return true;
}

}  // namespace

void order_rows_for_maps(KernelList& list) {
  const std::vector<bool> roots = list.roots();
  const std::vector<std::vector<int>> readers = list.readers();
  const auto is_a_map = [&](int index) { return list.kernels[index].is_elementwise(); };
  for (Kernel& product : list.kernels) {
    const std::optional<View> result =
        product.is<Matmul>() ? plain_store(product.after) : std::nullopt;
    if (!result || !list.is_whole(*result) || roots[result->buffer] ||
        list.buffers[result->buffer].assembled) {
      continue;
    }
    const int batch_axes =
        product.operands[1].rank() - std::get<Matmul>(product.core).depth_axes - 1;
    Extents dims(result->dims.begin(), result->dims.begin() + batch_axes);
    const auto map = std::ranges::find_if(readers[result->buffer], is_a_map);
    if (element_count(dims) > 1 || map == readers[result->buffer].end()) continue;
    const std::optional<View> layout = layout_for(list.kernels[*map].after, *result);
    if (!layout || !read_through(*layout, readers[result->buffer], list)) continue;
    dims.insert(dims.end(), layout->dims.begin(), layout->dims.end());
    product.after.stores[0].view = layout->reshape(dims).value();
    product.after.dims = std::move(dims);
  }
}

}  // namespace weft::detail::cpu
