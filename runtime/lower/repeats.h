#pragma once

#include <weft/runtime/ir/kernel.h>

#include <unordered_map>

namespace weft::detail {

/// Finds the earlier kernel that does the same work as a new one.
class Repeats {
 public:
  /// The one among `kernels` that equals `next`, but for where it writes. If there is none, `next`
  /// is noted as the kernel that will be appended.
  const Kernel* find_or_note(const Kernel& next, const std::vector<Kernel>& kernels);

 private:
  std::unordered_multimap<size_t, size_t> positions_by_hash_;
};

}  // namespace weft::detail
