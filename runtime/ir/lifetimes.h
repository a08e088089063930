#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// From the first to the last kernel that touches a buffer. A view counts as a use of all of it,
/// and kernels that are joined count as one.
struct Lifetime {
  int buffer;
  int64_t first;
  int64_t last;
};

/// Of the buffers that take space in the arena, in the order of their first use.
std::vector<Lifetime> arena_lifetimes(const KernelList& list);

/// The most that arena buffers hold at one time, which no placement can undercut.
int64_t peak_live_bytes(const KernelList& list);

}  // namespace weft::detail
