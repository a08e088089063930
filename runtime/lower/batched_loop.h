#pragma once

#include <weft/graph/replay.h>

namespace weft::detail {

/// Runs the loop that `request` asks for on many rows at once, with `arguments` in place of its
/// views, as one loop whose steps are batched. Each row stops by itself.
std::vector<MaybeRows> batched_loop(RequestSink& sink, const Request& request,
                                    const std::vector<MaybeRows>& arguments, int64_t rows);

}  // namespace weft::detail
