#pragma once

#include <weft/runtime/backend/backend.h>

namespace weft::detail::cpu {

/// `threads` is 0 for one per available processor.
std::unique_ptr<Backend> make_backend(int threads);

}  // namespace weft::detail::cpu
