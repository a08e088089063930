#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/cpu/tile_steps.h>

namespace weft::detail::cpu {

// Runs the kernels' own loop on one element.
uint64_t fold_constant(const Instruction& instruction, std::span<const Instruction> code) {
  const auto tile_of = [](uint64_t& bits) {
    return Tile{reinterpret_cast<std::byte*>(&bits), 0, 1};
  };
  std::array<uint64_t, 3> operands{};
  for (size_t i = 0; i < instruction.operands().size(); ++i)
    operands[i] = code[instruction.args[i]].bits;
  uint64_t result = 0;
  const TileLoop loop = loop_for(instruction, code);
  loop(tile_of(result), tile_of(operands[0]), tile_of(operands[1]), tile_of(operands[2]), 1, 1);
  return result;
}

}  // namespace weft::detail::cpu
