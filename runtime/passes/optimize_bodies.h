#pragma once

#include <weft/runtime/passes/optimize.h>

namespace weft::detail {

/// Optimises the list of each loop, and gives the loop a buffer that holds that list's arena.
void optimize_bodies(KernelList& list, const PassOptions& options);

}  // namespace weft::detail
