#pragma once

#include <weft/runtime/cpu/tile.h>
#include <weft/runtime/kernel.h>

namespace weft::detail::cpu {

/// The loop for a cast or a function in `code`. Its tiles have column stride 1, except that one
/// operand of a binary function and both values of `select` may have 0: one value for each row.
Loop loop_for(const Instruction& instruction, std::span<const Instruction> code);

}  // namespace weft::detail::cpu
