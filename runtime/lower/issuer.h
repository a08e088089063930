#pragma once

#include <weft/runtime/ir/kernel_list.h>
#include <weft/runtime/ir/stage_builder.h>
#include <weft/runtime/lower/repeats.h>

namespace weft::detail {

/// Appends kernels to a list, on behalf of one node after another, and gives them their buffers.
class Issuer {
 public:
  Issuer(KernelList& list, ConstantFolder fold) : list_(list), fold_(fold) {}

  KernelList& list() const { return list_; }
  /// The kernels that follow come from `source`, and may not write what another node allocated.
  void act_for(const Node& source);
  /// Whether the latest requests came from `source`, and made the buffer of `view`.
  bool was_made_for(const Node& source, const View& view) const {
    return source.is(source_) && view.buffer >= first_own_buffer_;
  }

  /// The code of `value` over `dims`, with it as the result.
  Stage stage_for(const Extents& dims, const Expr& value) const;

  /// Lets `kernel` write new buffers, or returns those of an earlier kernel that equals it.
  /// A kernel with stages has one, which gets the result of its `after`.
  std::vector<View> issue_all(Kernel kernel, std::span<const ViewType> results);
  View issue(Kernel kernel, const ViewType& result);

  /// A buffer that kernels may write until one reads it.
  View allocate(const ViewType& type);
  /// For a kernel that already names what it writes, which must come from `allocate`.
  void issue_write(Kernel kernel);
  /// No further kernel may write the buffer of `view`.
  void seal(const View& view) { std::erase(writable_, view.buffer); }

  /// A row-major copy. One that is pinned is never fused.
  View copy(const View& view, bool pinned = false);
  /// `view`, or a copy if it is an iota, which only stages can read.
  View in_memory(const View& view);
  /// `view` if it is in memory and row-major, else a copy.
  View dense(const View& view);

 private:
  void append(Kernel kernel);

  KernelList& list_;
  ConstantFolder fold_;
  Repeats repeats_;
  Node source_;
  int64_t first_own_buffer_ = 0;
  std::vector<int> writable_;
};

}  // namespace weft::detail
