#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// The recorder widens the f16 and bf16 factors of a product. This finds what they were before, for
/// a back end that can read that directly.
class NarrowFactors {
 public:
  explicit NarrowFactors(const KernelList& list) : list_(list), writers_(list.writers()) {}

  /// Nothing unless `wide` is just a widened copy of a view.
  std::optional<View> behind(const View& wide) const;

 private:
  const KernelList& list_;
  const std::vector<std::vector<int>> writers_;
};

}  // namespace weft::detail
