#pragma once

#include <weft/runtime/passes/optimize.h>

#include <optional>

namespace weft::detail {

struct BudgetFit {
  std::optional<KernelList> list;  ///< Placed. There is none if nothing fits.
  /// Its arena with the workspace. Without a list, the least budget that gives one.
  int64_t bytes = 0;
};

/// The bytes that a back end adds to the arena of a placed list. It may be slow.
using WorkspaceOf = std::function<int64_t(const KernelList&)>;

/// Finishes a list that `optimize_work` has left, with ever more recomputation until it fits.
/// What it tries does not depend on `budget`, so a larger one never fails where a smaller works.
BudgetFit fit_in_budget(const KernelList& scheduled, int64_t budget, const PassOptions& options,
                        const WorkspaceOf& workspace_of);

}  // namespace weft::detail
