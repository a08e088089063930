// How one view sees the elements that were written through another.
#pragma once

#include <weft/graph/permutation.h>
#include <weft/graph/view.h>

namespace weft::detail {

/// The axes of `view` from its largest stride to its smallest.
std::vector<int> memory_order(const View& view);

/// Whether `view` visits each of a buffer's `count` elements exactly once, in any order of axes.
bool is_permutation_of_whole(const View& view, int64_t count);

bool is_broadcast(const View& view);

/// A map reads `inner` and writes a contiguous buffer of the same shape, which is then read through
/// `outer`. Returns the view that gets from `outer`'s indices to `inner`'s elements, if one does.
std::optional<View> compose(const View& inner, const View& outer);

/// `dims` behind a leading axis of this length. Throws if that is one axis too many.
Extents with_rows(int64_t rows, Extents dims);
/// `row` behind a leading axis of this length and stride.
View with_rows(int64_t rows, int64_t stride, View row);
/// The row of `rows` at `index`, without the leading axis.
View row_of(View rows, int64_t index = 0);

/// The offsets of the outermost elements of a view that has any.
struct Reach {
  int64_t lowest;
  int64_t highest;
};
Reach reach_of(const View& view);

}  // namespace weft::detail
