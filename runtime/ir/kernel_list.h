// The form of a step between the graph and a back end: a list of kernels over numbered buffers.
#pragma once

#include <weft/runtime/ir/facts.h>
#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// A variable's buffer, and the data that it holds after the step.
struct Assignment {
  int variable;
  View value;
};

struct KernelList {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  std::vector<View> results;
  std::vector<Assignment> assignments;

  /// What holds of it now: at first, what holds of any recorded list.
  Facts facts = {Fact::one_store, Fact::updates_pending};
  int64_t arena_bytes = 0;   ///< Once it is placed.
  int64_t bytes_copied = 0;  ///< Once its copies are counted.

  /// A contiguous view of a new arena buffer.
  View add_buffer(const Extents& dims, DType dtype);
  /// The same for the feed or the variable at `index`.
  View add_input(Buffer::Kind kind, int64_t index, const Extents& dims, DType dtype);
  /// Per buffer, whether a result, an assignment or another rank needs it.
  std::vector<bool> roots() const;
  /// Per kernel, whether the flagged buffers can do without it.
  std::vector<bool> kernels_not_needed_for(std::vector<bool> needed) const;
  /// Per buffer, whether a kernel touches it.
  std::vector<bool> buffers_in_use() const;
  /// Whether `view` is all of its buffer, in order.
  bool is_whole(const View& view) const {
    return view.is_contiguous() && view.size() == buffers[view.buffer].count;
  }
  /// How many kernels there are up to the last one that can fail.
  size_t fallible_length() const;
  /// Per buffer, the kernels that read it, or write it, in order and once each.
  std::vector<std::vector<int>> readers() const;
  std::vector<std::vector<int>> writers() const;
  void remove_kernels(const std::vector<bool>& unwanted);
};

/// One, and for a loop also the kernels of its body, at any depth.
int64_t kernels_in(const Kernel& kernel);

}  // namespace weft::detail
