// In most loops over a batch, no row of the batch ever reads another's values. Each thread can then
// take its rows through all steps by itself, without waiting for the others or sharing their
// caches.
#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail::cpu {

/// The body of `loop` for each of at most so many groups of rows, or else only the body itself.
/// Together they give the same bits as it does. They share its buffers, but each needs an arena.
std::vector<KernelList> strands_of(const Loop& loop, int threads);

}  // namespace weft::detail::cpu
