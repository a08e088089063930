// The steps from a recorded kernel list to one that a back end can run, in the order of their use.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// Drops the kernels that no result or assignment needs.
void prune(KernelList& list);

/// Gives each result and each assignment a whole buffer of its own, by a copy where it has none.
void separate_roots(KernelList& list);

/// Turns `a + b`, where `b` is a few pieces on a ground of zeros, into add-to requests on `a`.
void accumulate_in_place(KernelList& list);

/// Moves maps, reductions and matrix products into the first kernel that reads their result.
void fuse(KernelList& list);

/// Orders the kernels and turns assignments into writes to the variables, which all come after
/// the last read of the old value and after the last kernel that can fail.
void schedule(KernelList& list);

/// Lets kernels write over arena buffers that they are the last to read.
void overwrite_dying_inputs(KernelList& list);

/// Gives each arena buffer its offset, and returns the size of the arena in bytes.
int64_t place_buffers(KernelList& list, bool reuse);

/// The most that arena buffers hold at one time, which no placement can undercut.
int64_t peak_live_bytes(const KernelList& list);

}  // namespace weft::detail
