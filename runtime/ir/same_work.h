#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// Whether two kernels compute the same values, wherever they write them. One with effects never
/// does.
bool same_work(const Kernel& a, const Kernel& b);

/// Equal for kernels that do the same work.
size_t hash_of_work(const Kernel& kernel);

}  // namespace weft::detail
