#include <weft/graph/view_algebra.h>
#include <weft/runtime/ir/loop_nest.h>

#include <algorithm>

namespace weft::detail {

LoopNest::LoopNest(std::vector<View*> views, const View& lead, const std::vector<bool>& marked)
    : views_(std::move(views)) {
  std::vector<int> innermost;  // Of each merged axis, the original one that gives its strides.
  for (const int axis : memory_order(lead)) {
    const int64_t extent = lead.dims[axis];
    if (extent == 1) continue;
    const bool mark = !marked.empty() && marked[axis];
    const auto continues = [&](const View* view) {
      return view->strides[innermost.back()] == view->strides[axis] * extent;
    };
    if (!dims_.empty() && marked_.back() == mark && std::ranges::all_of(views_, continues)) {
      dims_.back() *= extent;
      innermost.back() = axis;
    } else {
      dims_.push_back(extent);
      marked_.push_back(mark);
      innermost.push_back(axis);
    }
  }
  for (View* view : views_) {
    Extents strides(innermost.size());
    std::ranges::transform(innermost, strides.begin(),
                           [&](int axis) { return view->strides[axis]; });
    view->strides = std::move(strides);
    view->dims = dims_;
  }
}

void LoopNest::add_axis(bool marked) {
  dims_.insert(dims_.begin(), 1);
  marked_.insert(marked_.begin(), marked);
  for (View* view : views_) {
    view->dims = dims_;
    view->strides.insert(view->strides.begin(), 0);
  }
}

std::vector<int> LoopNest::axes(bool marked) const {
  std::vector<int> found;
  for (int axis = 0; axis < rank(); ++axis) {
    if (marked_[axis] == marked) found.push_back(axis);
  }
  return found;
}

}  // namespace weft::detail
