#pragma once

#include <weft/runtime/ir/kernel.h>
#include <weft/runtime/lower/signature.h>

#include <string>

namespace weft::detail {

/// The code of each kernel of a list that is ready to load, and then its arena.
std::string plan_text(const KernelList& list, const Signature& signature);

}  // namespace weft::detail
