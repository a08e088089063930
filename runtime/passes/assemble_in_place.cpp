// Fusion cannot look into a buffer that is assembled from pieces, so a copy of it in another order
// or dtype stays a pass of its own. Here the pieces go straight to that copy.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>

namespace weft::detail {
namespace {

// Whether the kernel does nothing but copy or narrow all of an assembled buffer into a new one.
bool copies_an_assembly(const Kernel& kernel, const KernelList& list) {
  const Stage& stage = kernel.after;
  if (!kernel.is_elementwise() || kernel.pinned || stage.loads.size() != 1 ||
      stage.stores.size() != 1 || !(plain_store(stage) || converted_load(stage))) {
    return false;
  }
  const View& from = stage.loads[0];
  const View& to = stage.stores[0].view;
  return list.buffers[from.buffer].assembled && !list.buffers[to.buffer].assembled &&
         from.size() > 1 && is_permutation_of_whole(from, list.buffers[from.buffer].count) &&
         size_of(to.dtype) <= size_of(from.dtype);
}

int innermost_of(const View& view) { return view.rank() == 0 ? 0 : memory_order(view).back(); }

// The stage with its pieces of `buffer` in `place`, unless that scatters neighbours or changes a
// sum.
std::optional<Stage> redirected(Stage stage, int buffer, const View& place) {
  for (Store& store : stage.stores) {
    if (store.view.buffer != buffer) continue;
    const std::optional<View> piece = compose(place, store.view);
    const bool converts = place.dtype != store.view.dtype;
    if (!piece || innermost_of(*piece) != innermost_of(store.view) ||
        (converts && store.request == Write::add)) {
      return std::nullopt;
    }
    store.view = *piece;
    if (!converts) continue;
    stage.code.push_back({Instruction::Kind::cast, place.dtype, {}, {store.value}});
    store.value = static_cast<int>(stage.code.size()) - 1;
  }
  return stage;
}

}  // namespace

void assemble_in_place(KernelList& list) {
  const std::vector<bool> roots = list.roots();
  const std::vector<std::vector<int>> readers = list.readers();
  std::vector<std::vector<int>> writers = list.writers();
  std::vector<bool> copies(list.kernels.size());
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    if (!copies_an_assembly(list.kernels[index], list)) continue;
    const View& from = list.kernels[index].after.loads[0];
    const View& to = list.kernels[index].after.stores[0].view;
    if (roots[from.buffer] || roots[to.buffer] || readers[from.buffer].size() > 1) continue;

    const View place = to.transpose(memory_order(from));
    std::vector<Stage> stages;
    for (const int writer : writers[from.buffer]) {
      const Kernel& piece = list.kernels[writer];
      std::optional<Stage> stage =
          piece.is_elementwise() ? redirected(piece.after, from.buffer, place) : std::nullopt;
      if (!stage) break;
      stages.push_back(std::move(*stage));
    }
    if (stages.size() < writers[from.buffer].size()) continue;
    for (size_t piece = 0; piece < stages.size(); ++piece)
      list.kernels[writers[from.buffer][piece]].after = std::move(stages[piece]);
    writers[to.buffer] = writers[from.buffer];
    list.buffers[to.buffer].assembled = copies[index] = true;
  }
  list.remove_kernels(copies);
}

}  // namespace weft::detail
