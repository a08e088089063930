#pragma once

#include <weft/runtime/lower/signature.h>

namespace weft::detail {

/// What ranks compare to see that they run the same function, whatever the sizes of their feeds:
/// the ops with their types, inputs and options, and the constants' values.
uint64_t fingerprint_of(const Signature& signature, int ranks);

}  // namespace weft::detail
