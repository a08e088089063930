// What a Routine kernel does on the host, whatever the back end.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// The pieces of all items.
int64_t count_tasks(const Kernel& routine);

/// Runs the tasks `[begin, end)`. `starts` has the first element of each operand, and then of each
/// output. It throws only when memory runs out.
void run_tasks(const Kernel& routine, std::span<std::byte* const> starts, int64_t begin,
               int64_t end);

}  // namespace weft::detail
