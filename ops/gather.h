// Indexing by integer tensors. Negative indices count from the end, and one that is out of range
// fails the step.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// NumPy's `take`: the axes of `indices` replace `axis`.
Node gather(const Operand& x, const Node& indices, int64_t axis = 0);

/// The row of `table` for each index, in PyTorch's argument order. Here a negative index fails.
Node embedding(const Operand& indices, const Node& table);

/// One element for each index. `indices` has the rank of `x`, and the other axes broadcast.
Node take_along_axis(const Operand& x, const Node& indices, int64_t axis);

/// `x` with `updates` added where `gather`, or `take_along_axis`, would read. They broadcast to
/// the shape that it would give, and those for the same index add up.
Node scatter_add(const Operand& x, const Node& indices, const Node& updates, int64_t axis = 0);
Node scatter_add_along_axis(const Operand& x, const Node& indices, const Node& updates,
                            int64_t axis);

/// `x` with `updates` in place of what `take_along_axis` would read. Of several for the same index,
/// the last one stays.
Node put_along_axis(const Operand& x, const Node& indices, const Node& updates, int64_t axis);

struct OneHotOptions {
  DType dtype = DType::i64;
};

/// A new last axis of length `classes`, with a 1 at each label. Labels cannot be negative.
Node one_hot(const Operand& labels, const Size& classes, const OneHotOptions& options = {});

}  // namespace weft
