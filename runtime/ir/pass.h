#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// A rewrite of a kernel list, with what it needs and what it leaves.
struct Pass {
  const char* name;
  void (*rewrite)(KernelList& list);
  Facts needs;
  Facts leaves = {};  ///< What holds afterwards, whether or not it did before.
  Facts spoils = {};  ///< What may no longer hold. All else that held still does.

  /// Throws, and changes nothing, if the list lacks what the pass needs.
  void run(KernelList& list) const;
};

/// A back end's, which run among those that all back ends share.
struct OwnPasses {
  std::span<const Pass> first = {};     ///< On the recorded list.
  std::span<const Pass> fusing = {};    ///< After fusion, unless that is turned off.
  std::span<const Pass> packing = {};   ///< After those, but not in a loop's body.
  std::span<const Pass> ordering = {};  ///< On the scheduled list.
};

}  // namespace weft::detail
