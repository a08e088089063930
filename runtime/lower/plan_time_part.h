#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// A list with only the kernels that `sizes` need, and those as its result. Throws if they need
/// something that is not known before the step runs.
KernelList plan_time_part(const KernelList& list, const View& sizes);

}  // namespace weft::detail
