// The instructions of a LaneProgram, for the writers of the loops around them.
#pragma once

#include <weft/runtime/cpu/generator/x86_writer.h>

#include <xbyak/xbyak.h>

#include <optional>

namespace weft::detail::cpu {

/// Uses rax, the mask registers, and the first `kMaskBytes` of the stack.
class X86Lanes : public Xbyak::CodeGenerator {
 public:
  /// What a `Writer` makes of `program`, in at most so many instructions.
  template <class Writer, class Program>
  static std::vector<uint8_t> code_of(const Program& program, int lanes, size_t instructions) {
    constexpr size_t kMostBytesOfAnInstruction = 64;
    std::vector<uint8_t> buffer(instructions * kMostBytesOfAnInstruction);
    // The writer aligns its constants by their addresses.
    const size_t skipped = -reinterpret_cast<uintptr_t>(buffer.data()) % 64;
    const Writer writer(program, lanes, std::span(buffer).subspan(skipped));
    return {writer.getCode(), writer.getCode() + writer.getSize()};
  }

 protected:
  using Xmm = Xbyak::Xmm;
  using Op = LaneInstruction::Kind;

  static constexpr int kMaskBytes = 32;
  static constexpr int kMostVectorsAtOnce = 4;

  /// How much of each vector is read and written.
  enum class Part : uint8_t { whole, masked, first_lane };

  /// Of a vector, from where the loops are.
  struct Position {
    int row;
    int vector;
  };

  X86Lanes(const LaneProgram& program, int lanes, std::span<uint8_t> buffer);

  bool is_wide() const { return lanes_ == 16; }
  Xmm vector_register(int number) const;
  /// Those above the spare ones that the program takes for each position.
  int registers_per_position() const { return std::max(registers_.count, 1); }

  /// Makes `Part::masked` the first eax lanes. It overwrites ecx.
  void write_mask();
  /// The same for a number that is known already.
  void write_mask(int lanes);
  /// Writes the program for all of `group`, whose instructions alternate to hide their latency.
  void write_program(std::span<const Position> group, Part part);
  /// Comes last.
  void write_constants();

  /// Of a vector, where the registers hold the start of the operand and the loop's column.
  Xbyak::Address element_at(const LaneAccess& access, Position at, const Xbyak::Reg64& start,
                            const Xbyak::Reg64& col) const;

  /// May write instructions that compute it.
  virtual Xbyak::Address address_of(const LaneAccess& access, Position at) = 0;
  /// The register of all values, if a position has one of its own.
  virtual std::optional<Xmm> only_register_of(Position /*at*/) const { return std::nullopt; }
  /// Whether that holds these elements to begin with.
  virtual bool is_in_register(const LaneAccess& /*access*/) const { return false; }
  virtual bool is_same_in_all_rows(const LaneAccess& access) const = 0;

  const LaneProgram& program_;
  const int lanes_;

 private:
  Xbyak::Address saved_mask() const { return yword[rsp]; }
  Xmm spare(int number) const { return vector_register(number); }
  Xmm register_of(int value) const;
  bool is_constant(int value) const { return program_.code[value].kind == Op::constant; }
  bool is_zero(int value) const { return is_constant(value) && program_.code[value].bits == 0; }
  bool is_in(int value, const Xmm& place) const {
    return !is_constant(value) && register_of(value) == place;
  }
  bool is_read_late(int value) const { return registers_.is_read_late[value]; }
  bool is_shared_by_group(int value) const;

  template <class Use>
  void with_operand(int value, const Use& use);
  void move(const Xmm& to, int value);
  Xmm in_register(int value, int spare_number);
  Xmm in_register_for_group(int value, int spare_number);

  void write(int value);
  void write_unary(const Xmm& to, const LaneInstruction& instruction, const Xmm& a);
  void write_binary(const Xmm& to, const LaneInstruction& instruction);
  void write_binary(const Xmm& to, Op kind, const Xmm& a, const Xbyak::Operand& b);
  void write_multiply_add(const Xmm& to, const LaneInstruction& instruction);
  void write_choice(const Xmm& to, const LaneInstruction& instruction);
  void write_load(const Xmm& to, const LaneAccess& access);
  void write_store(const LaneInstruction& instruction);
  void write_store_in_pieces(const Xbyak::RegExp& to, const Xmm& value, int lanes);
  void write_store_without_masks(const Xbyak::Address& to, const Xmm& value, int bytes);

  const LaneRegisters registers_;
  std::vector<Xbyak::Label> constants_;
  Xbyak::Label lane_numbers_;
  std::span<const Position> group_;
  std::optional<int> masked_lanes_;
  Part part_ = Part::whole;
  int member_ = 0;  // Of the group: the one that is being written.
};

}  // namespace weft::detail::cpu
