// Ops across the processes of the executor's communicator. All ranks must call a function that has
// one at the same time. In a single process they give their input, and cost nothing.
#pragma once

#include <weft/graph/node.h>

#include <vector>

namespace weft {

/// The sum of `x` over all ranks, with the same bits on each. Its gradient is an `all_reduce` too:
/// derivatives are those of the sum of all ranks' outputs.
Node all_reduce(const Operand& x);

struct AllReduceOptions {
  /// Neighbours in the list are sent together until they reach this size.
  int64_t bucket_bytes = 1 << 20;
};

/// Each of `xs`, sent in this order. A bucket leaves as soon as its values are ready.
std::vector<Node> all_reduce(const std::vector<Node>& xs, const AllReduceOptions& options = {},
                             SourceLocation location = SourceLocation::here());

/// `x` as rank `root` has it.
Node broadcast(const Operand& x, int root = 0);

/// The rank of this process, and the number of ranks: i64 scalars that need no other rank.
Node process_rank(SourceLocation location = SourceLocation::here());
Node process_count(SourceLocation location = SourceLocation::here());

}  // namespace weft
