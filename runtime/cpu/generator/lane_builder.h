#pragma once

#include <weft/runtime/cpu/generator/lane_program.h>
#include <weft/runtime/ir/stage.h>

namespace weft::detail::cpu {

/// Writes a LaneProgram. Each method returns the instruction that holds its value.
class LaneBuilder {
 public:
  /// Whether `compute` knows this cast or function, whose last operand has the dtype `from`.
  static bool can_compute(const Instruction& instruction, DType from);
  /// It gives the bits that the vector loop for `instruction` does.
  int compute(const Instruction& instruction, const std::array<int, 3>& args);

  int load(const LaneAccess& from) { return emit({.kind = Kind::load, .access = from}); }
  void store(const LaneAccess& to, int value) {
    emit({.kind = Kind::store, .args = {value, -1, -1, -1}, .access = to});
  }
  /// An element as it lies in memory.
  int stored_constant(uint64_t element, int64_t element_bytes);

  // What approximations.h asks for.
  int constant(float value);
  int add(int a, int b) { return apply(Kind::add, a, b); }
  int subtract(int a, int b) { return apply(Kind::subtract, a, b); }
  int multiply(int a, int b) { return apply(Kind::multiply, a, b); }
  int divide(int a, int b) { return apply(Kind::divide, a, b); }
  int multiply_add(int a, int b, int c) { return emit({Kind::multiply_add, {a, b, c, -1}}); }
  int lesser(int a, int b) { return apply(Kind::lesser, a, b); }
  int greater(int a, int b) { return apply(Kind::greater, a, b); }
  int where_less(int a, int b, int x, int y) { return choose(Comparison::less, a, b, x, y); }
  int add_bits(int a, int b) { return apply(Kind::add_bits, a, b); }
  int shift_left(int a, uint32_t length) {
    return emit({Kind::shift_left, {a, -1, -1, -1}, length});
  }

  LaneProgram& program() { return program_; }

 private:
  using Kind = LaneInstruction::Kind;

  int emit(const LaneInstruction& instruction);
  int apply(Kind kind, int a, int b = -1) { return emit({kind, {a, b, -1, -1}}); }
  int bits(uint32_t value);
  bool is_normal_constant(int value) const;
  int choose(Comparison comparison, int a, int b, int x, int y);
  int truth_of(Comparison comparison, int a, int b);
  int select(int condition, int x, int y);
  int chain(int a, int b);
  int rounded_to_bf16(int a);

  LaneProgram program_;
};

}  // namespace weft::detail::cpu
