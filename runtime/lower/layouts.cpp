#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/layouts.h>

#include <algorithm>

namespace weft::detail {
namespace {

// Along an axis where nothing varies, the map computes once and its readers broadcast.
void shorten_uniform_axes(Stage& stage) {
  for (size_t axis = 0; axis < stage.dims.size(); ++axis) {
    const auto varies = [&](const View& load) { return load.strides[axis] != 0; };
    if (std::ranges::any_of(stage.loads, varies)) continue;
    stage.dims[axis] = 1;
    for (View& load : stage.loads) load.dims[axis] = 1;
  }
}

}  // namespace

void Layouts::note_result(const View& view) {
  if (!view.is_contiguous() && !is_broadcast(view)) laid_out_.insert(view.buffer);
}

std::optional<std::vector<int>> Layouts::arrange(Stage& stage) const {
  shorten_uniform_axes(stage);
  const auto leads = [&](const View& load) {
    return laid_out_.contains(load.buffer) && !is_broadcast(load);
  };
  const auto lead = std::ranges::find_if(stage.loads, leads);
  if (lead == stage.loads.end()) return std::nullopt;
  const std::vector<int> order = memory_order(*lead);
  for (View& load : stage.loads) load = load.transpose(order);
  stage.dims = stage.loads[0].dims;
  return inverse_of(order);
}

}  // namespace weft::detail
