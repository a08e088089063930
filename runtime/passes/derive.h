#pragma once

#include <weft/runtime/ir/kernel_list.h>

#include <functional>

namespace weft::detail {

/// Kernels that read only constants, and variables that their step does not update.
struct Derivation {
  /// Scheduled. Its variables are the sources, and then the values that it derives.
  KernelList list;
  /// Each one's index among the variables of the step.
  std::vector<int64_t> sources;
};

/// Takes charge of a derivation, and returns the index among the step's variables that its first
/// value is to have; or refuses it.
using KeepDerived = std::function<std::optional<int64_t>(const Derivation& derivation)>;

/// Offers each connected group of such kernels to `keep`, if something that varies needs it. What
/// is taken leaves the list, and its values become variables. Factors that were put in panels only
/// so as to be kept, and are not, go back to their products as they were.
///
/// It needs `updates_pending` and `roots_separate`, and checks that itself.
void derive(KernelList& list, const KeepDerived& keep);

}  // namespace weft::detail
