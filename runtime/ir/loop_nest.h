#pragma once

#include <weft/graph/view.h>

#include <vector>

namespace weft::detail {

/// The axes that a kernel loops over, outermost first, and the views that move along them.
/// Marked axes are those that the kernel treats apart, such as the reduced ones.
class LoopNest {
 public:
  /// Puts the axes in the memory order of `lead`, drops those of length 1 and merges neighbours
  /// that are marked alike wherever every view allows. Rewrites the views to match.
  LoopNest(std::vector<View*> views, const View& lead, const std::vector<bool>& marked = {});

  /// Adds an outermost axis of length 1.
  void add_axis(bool marked);
  /// Adds such axes until there is a marked one and one that is not.
  void ensure_both_kinds() {
    for (const bool marked : {true, false}) {
      if (axes(marked).empty()) add_axis(marked);
    }
  }

  int rank() const { return static_cast<int>(dims_.size()); }
  const Extents& dims() const { return dims_; }
  bool is_marked(int axis) const { return marked_[axis]; }
  /// The axes that are marked, or those that are not.
  std::vector<int> axes(bool marked) const;

 private:
  std::vector<View*> views_;
  Extents dims_;
  std::vector<bool> marked_;
};

}  // namespace weft::detail
