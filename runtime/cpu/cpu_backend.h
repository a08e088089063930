#pragma once

#include <weft/runtime/backend/backend.h>

namespace weft::detail::cpu {

/// `threads` is 0 for one per available processor.
std::unique_ptr<Backend> make_backend(int threads);

/// A ConstantFolder.
uint64_t fold_constant(const Instruction& instruction, std::span<const Instruction> code);

}  // namespace weft::detail::cpu
