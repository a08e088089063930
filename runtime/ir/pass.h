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

}  // namespace weft::detail
