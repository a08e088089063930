// What fusion needs to know about how one kernel sees another's output.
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

}  // namespace weft::detail
