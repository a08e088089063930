#include <weft/runtime/ir/kernel.h>

#include <algorithm>

namespace weft::detail {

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

}  // namespace weft::detail
