#pragma once

#include <weft/runtime/cpu/generator/lane_program.h>

namespace weft::detail::cpu {

/// The registers that a program may need, with vectors of 8 lanes (AVX2) or of 16 (AVX-512).
int most_registers(int lanes);

/// The machine code of a GeneratedLoop. It may be moved to any multiple of 64 bytes.
std::vector<uint8_t> x86_code_for(const LaneProgram& program, int lanes);

}  // namespace weft::detail::cpu
