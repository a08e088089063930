#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// What stays the same from one run of a list to the next, while no variable is written from
/// outside it. The list's updates must be pending.
struct Steadiness {
  explicit Steadiness(const KernelList& list);

  /// Per buffer, whether it depends on a feed or an updated variable.
  std::vector<bool> varies;
  /// Per buffer, whether it could be kept between runs. Results and assignments cannot, nor
  /// can what follows from a kernel that has effects or may fail.
  std::vector<bool> lasts;
};

}  // namespace weft::detail
