// What generated code does to each element, in operations that the processor has. Every value is
// the 32 bits of an f32: a bf16 is widened, and a byte is its number.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <vector>

// NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 sees a pointer in each defaulted `<=>`.
namespace weft::detail::cpu {

/// Only `not_equal`, `not_less_equal` and `unordered` hold where an operand is NaN.
enum class Comparison : uint8_t { equal, not_equal, less, less_equal, not_less_equal, unordered };

/// Where a program reads or writes.
struct LaneAccess {
  int pointer = 0;
  int displacement = 0;  ///< In bytes.
  int element_bytes = 0;
  bool repeats = false;  ///< All columns of a row have the same element.

  auto operator<=>(const LaneAccess&) const = default;
};

struct LaneInstruction {
  enum class Kind : uint8_t {
    constant,
    load,
    store,
    add,
    subtract,
    multiply,
    divide,
    multiply_add,
    sqrt,
    floor,
    round,
    lesser,   ///< a < b ? a : b
    greater,  ///< a > b ? a : b
    choose,   ///< `comparison` of the first two ? the third : the fourth
    and_bits,
    or_bits,
    xor_bits,
    add_bits,
    shift_left,
    shift_right,
  };

  Kind kind;
  std::array<int, 4> args = {-1, -1, -1, -1};  ///< Earlier instructions.
  uint32_t bits = 0;                           ///< A constant, or the length of a shift.
  Comparison comparison = {};
  LaneAccess access = {};

  std::span<const int> operands() const;
  bool is_binary() const { return operands().size() == 2; }
  auto operator<=>(const LaneInstruction&) const = default;
};

struct LanePointer {
  int tile;           ///< Which of the tiles that the loop is called with it starts at.
  int64_t row_bytes;  ///< From one row to the next.

  auto operator<=>(const LanePointer&) const = default;
};

struct LaneProgram {
  std::vector<LanePointer> pointers;
  std::vector<LaneInstruction> code;

  bool has_narrow_elements() const;
  /// Drops what no store needs.
  void prune();
  auto operator<=>(const LaneProgram&) const = default;
};

/// A vector register for each value but the constants, which stay in memory, and the loads that are
/// read late. A result may share the register of an operand that nothing reads afterwards.
struct LaneRegisters {
  explicit LaneRegisters(const LaneProgram& program);

  /// By the one instruction that needs it, which is a binary one.
  std::vector<bool> is_read_late;
  std::vector<int> of_value;
  int count = 0;
};

}  // namespace weft::detail::cpu
// NOLINTEND(modernize-use-nullptr)
