#pragma once

#include <weft/runtime/cpu/generator/product_program.h>

namespace weft::detail::cpu {

/// The vector registers that no value of a program takes.
constexpr int kSpareRegisters = 2;

/// The registers that a program may need, with vectors of 8 lanes (AVX2) or of 16 (AVX-512).
constexpr int most_registers(int lanes) { return 2 * lanes - kSpareRegisters; }

/// Up to this many bytes from row to row, the displacements of a few rows fit 32 bits.
constexpr int64_t kLongestRowBytes = 1 << 26;

/// The machine code of a GeneratedLoop. It may be moved to any multiple of 64 bytes.
std::vector<uint8_t> x86_code_for(const LaneProgram& program, int lanes);

/// The same for a GeneratedBlocks.
std::vector<uint8_t> x86_code_for(const ProductProgram& program, int lanes);

}  // namespace weft::detail::cpu
