#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// Throws, naming the kernel or the buffer, unless the list is well formed and all its facts hold.
void verify(const KernelList& list);

}  // namespace weft::detail
