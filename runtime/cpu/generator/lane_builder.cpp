// Each function here mirrors that of vector/scalar_functions.h.
#include <weft/runtime/cpu/approximations.h>
#include <weft/runtime/cpu/generator/lane_builder.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::detail::cpu {

bool LaneBuilder::can_compute(const Instruction& instruction, DType from) {
  const auto fits_a_lane = [](DType dtype) {
    return dtype == DType::f32 || dtype == DType::bf16 || dtype == DType::boolean;
  };
  if (instruction.kind == Instruction::Kind::cast) {
    return fits_a_lane(instruction.dtype) && (fits_a_lane(from) || from == DType::u8);
  }
  using enum ScalarFn;
  switch (instruction.fn) {
    case ScalarFn::select:
    case minimum:
    case maximum:
    case equal:
    case not_equal:
    case less:
    case less_equal: return from == DType::f32 || from == DType::boolean || from == DType::u8;
    case negate:
    case abs:
    case sign:
    case floor:
    case round:
    case sqrt:
    case exp:
    case tanh:
    case erf:
    case ScalarFn::add:
    case ScalarFn::subtract:
    case ScalarFn::multiply:
    case ScalarFn::divide:
    case ScalarFn::chain:
    case absorb: return from == DType::f32;
    default: return false;
  }
}

int LaneBuilder::compute(const Instruction& instruction, const std::array<int, 3>& args) {
  constexpr uint32_t kSignBit = 1U << 31;
  const auto [a, b, c] = args;
  const int zero = constant(0);
  if (instruction.kind == Instruction::Kind::cast) {
    if (instruction.dtype == DType::boolean) return truth_of(Comparison::not_equal, a, zero);
    return instruction.dtype == DType::bf16 ? rounded_to_bf16(a) : a;
  }
  switch (instruction.fn) {
    case ScalarFn::negate: return apply(Kind::xor_bits, a, bits(kSignBit));
    case ScalarFn::abs: return apply(Kind::and_bits, a, bits(~kSignBit));
    case ScalarFn::sign: {
      const int unless_positive = where_less(a, zero, constant(-1), add(a, zero));
      return where_less(zero, a, constant(1), unless_positive);
    }
    case ScalarFn::floor: return apply(Kind::floor, a);
    case ScalarFn::round: return apply(Kind::round, a);
    case ScalarFn::sqrt: return apply(Kind::sqrt, a);
    case ScalarFn::exp: return approximate::exp(*this, a);
    case ScalarFn::tanh: return approximate::tanh(*this, a);
    case ScalarFn::erf: return approximate::erf(*this, a);
    case ScalarFn::add: return add(a, b);
    case ScalarFn::subtract: return subtract(a, b);
    case ScalarFn::multiply: return multiply(a, b);
    case ScalarFn::divide: return divide(a, b);
    case ScalarFn::minimum:
      if (is_normal_constant(b)) return lesser(b, a);
      return choose(Comparison::unordered, a, a, a, lesser(a, b));
    case ScalarFn::maximum:
      if (is_normal_constant(b)) return greater(b, a);
      if (b == zero) return choose(Comparison::not_less_equal, a, zero, a, zero);
      return choose(Comparison::unordered, a, a, a, greater(a, b));
    case ScalarFn::chain: return chain(a, b);
    case ScalarFn::absorb: return choose(Comparison::equal, b, zero, zero, chain(a, b));
    case ScalarFn::equal: return truth_of(Comparison::equal, a, b);
    case ScalarFn::not_equal: return truth_of(Comparison::not_equal, a, b);
    case ScalarFn::less: return truth_of(Comparison::less, a, b);
    case ScalarFn::less_equal: return truth_of(Comparison::less_equal, a, b);
    default: return select(a, b, c);
  }
}

int LaneBuilder::stored_constant(uint64_t element, int64_t element_bytes) {
  if (element_bytes == 1) return constant(static_cast<float>(element));
  return bits(static_cast<uint32_t>(element_bytes == 2 ? element << 16 : element));
}

int LaneBuilder::constant(float value) { return bits(std::bit_cast<uint32_t>(value)); }

int LaneBuilder::bits(uint32_t value) {
  const LaneInstruction wanted{.kind = Kind::constant, .bits = value};
  const auto found = std::ranges::find(program_.code, wanted);
  return found == program_.code.end() ? emit(wanted)
                                      : static_cast<int>(found - program_.code.begin());
}

bool LaneBuilder::is_normal_constant(int value) const {
  const LaneInstruction& made = program_.code[value];
  return made.kind == Kind::constant && std::isnormal(std::bit_cast<float>(made.bits));
}

int LaneBuilder::emit(const LaneInstruction& instruction) {
  program_.code.push_back(instruction);
  return static_cast<int>(program_.code.size()) - 1;
}

int LaneBuilder::choose(Comparison comparison, int a, int b, int x, int y) {
  return emit({.kind = Kind::choose, .args = {a, b, x, y}, .comparison = comparison});
}

int LaneBuilder::truth_of(Comparison comparison, int a, int b) {
  const int one = constant(1);
  return choose(comparison, a, b, one, constant(0));
}

// A condition that was just compared is compared again, and never becomes a number.
int LaneBuilder::select(int condition, int x, int y) {
  const int zero = constant(0);
  const int one = constant(1);
  const LaneInstruction made = program_.code[condition];
  if (made.kind == Kind::choose && made.args[2] == one && made.args[3] == zero)
    return choose(made.comparison, made.args[0], made.args[1], x, y);
  return choose(Comparison::not_equal, condition, zero, x, y);
}

int LaneBuilder::chain(int a, int b) {
  const int zero = constant(0);
  return choose(Comparison::not_equal, a, zero, multiply(a, b), zero);
}

int LaneBuilder::rounded_to_bf16(int a) {
  const int upper_half = emit({Kind::shift_right, {a, -1, -1, -1}, 16});
  const int is_odd = apply(Kind::and_bits, upper_half, bits(1));
  const int rounded = add_bits(add_bits(a, bits(0x7fff)), is_odd);
  const int quiet = apply(Kind::or_bits, a, bits(0x400000));
  const int word = choose(Comparison::unordered, a, a, quiet, rounded);
  return apply(Kind::and_bits, word, bits(0xffff0000));
}

}  // namespace weft::detail::cpu
