#pragma once

#include <weft/runtime/cpu/tile.h>
#include <weft/runtime/ir/stage.h>

namespace weft::detail::cpu {

/// The loop for a cast or a function in `code`. Its tiles have column stride 1, except that one
/// operand of a binary function and both values of `select` may have 0: one value for each row.
TileLoop loop_for(const Instruction& instruction, std::span<const Instruction> code);

/// One loop for `product(a, b) + c`, rounded twice as the two would be; null unless `product` is a
/// kind of multiplication of floats. Only `b` and `c` may have column stride 0.
TileLoop product_sum_loop(const Instruction& product);

}  // namespace weft::detail::cpu
