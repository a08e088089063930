// A loop goes along each row: over several vectors at once while they last, whose instructions
// alternate to hide their latency, then over single vectors, and then over a part of one.
#include <weft/runtime/cpu/generator/x86_writer.h>
#include <weft/runtime/cpu/tile.h>

#include <algorithm>

#if defined(__x86_64__)
#include <xbyak/xbyak.h>
#endif

namespace weft::detail::cpu {

constexpr int kSpareRegisters = 2;

int most_registers(int lanes) { return 2 * lanes - kSpareRegisters; }

#if defined(__x86_64__)
namespace {

using Xbyak::Xmm;

constexpr int kMostVectorsAtOnce = 4;

uint8_t predicate_of(Comparison comparison) {
  switch (comparison) {
    case Comparison::equal: return 0x00;
    case Comparison::not_equal: return 0x04;
    case Comparison::less: return 0x11;
    case Comparison::less_equal: return 0x12;
    case Comparison::not_less_equal: return 0x16;
    case Comparison::unordered: break;
  }
  return 0x03;
}

class X86Writer : public Xbyak::CodeGenerator {
 public:
  X86Writer(const LaneProgram& program, int lanes, std::span<uint8_t> buffer)
      : CodeGenerator(buffer.size(), buffer.data()),
        program_(program),
        registers_(program),
        lanes_(lanes),
        constants_(program.code.size()) {
    setDefaultJmpNEAR(true);
    enter();
    loop_over_rows();
    leave_function();
    write_constants();
  }

 private:
  using Op = LaneInstruction::Kind;
  // How much of each vector a pass reads and writes.
  enum class Part : uint8_t { whole, masked, first_lane };

  bool is_wide() const { return lanes_ == 16; }
  int pointers() const { return static_cast<int>(program_.pointers.size()); }

  // The stack has a slot for each pointer, and then the mask of AVX2.
  Xbyak::Address slot(int pointer) const { return qword[rsp + size_t{8} * pointer]; }
  Xbyak::Address saved_mask() const { return yword[rsp + size_t{8} * pointers()]; }
  int stack_bytes() const { return 8 * pointers() + 32; }
  bool has_register(int pointer) const { return pointer < std::ssize(pointer_registers_); }
  std::span<const Xbyak::Reg64> registers_to_save() const {
    constexpr int kFreeToUse = 5;
    const int used = std::clamp<int>(pointers(), kFreeToUse, pointer_registers_.size());
    return std::span(pointer_registers_).first(used).subspan(kFreeToUse);
  }

  void enter() {
    for (const Xbyak::Reg64& saved : registers_to_save()) push(saved);
    sub(rsp, stack_bytes());
    // The first pointer comes last, since it takes the register that holds the tiles.
    for (int pointer = pointers() - 1; pointer >= 0; --pointer) {
      const Xbyak::Address start = qword[rdi + sizeof(Tile) * program_.pointers[pointer].tile];
      mov(has_register(pointer) ? pointer_registers_[pointer] : rax, start);
      if (!has_register(pointer)) mov(slot(pointer), rax);
    }
    mov(eax, cols_.cvt32());
    and_(eax, lanes_ - 1);
    if (is_wide()) {
      mov(col_.cvt32(), -1);
      bzhi(eax, col_.cvt32(), eax);
      kmovw(k2, eax);
    } else {
      vmovd(xmm0, eax);
      vpbroadcastd(ymm0, xmm0);
      vpcmpgtd(ymm0, ymm0, ptr[rip + lane_numbers_]);
      vmovups(saved_mask(), ymm0);
    }
  }

  void leave_function() {
    vzeroupper();
    add(rsp, stack_bytes());
    const std::span<const Xbyak::Reg64> saved = registers_to_save();
    for (size_t index = saved.size(); index-- > 0;) pop(saved[index]);
    ret();
  }

  void write_constants() {
    align(64);
    for (size_t value = 0; value < program_.code.size(); ++value) {
      if (program_.code[value].kind != Op::constant) continue;
      L(constants_[value]);
      for (int lane = 0; lane < lanes_; ++lane) dd(program_.code[value].bits);
    }
    L(lane_numbers_);
    for (int lane = 0; lane < lanes_; ++lane) dd(lane);
  }

  void loop_over_rows() {
    const int at_once =
        std::min(most_registers(lanes_) / std::max(registers_.count, 1), kMostVectorsAtOnce);
    const bool has_narrow_elements = std::ranges::any_of(
        program_.code,
        [](const auto& instruction) { return instruction.access.element_bytes % 4 != 0; });
    Xbyak::Label next_row;
    L(next_row);
    xor_(col_, col_);
    // Rows are mostly a power of two long.
    if (at_once > 1) loop_along_row(at_once == 3 ? 2 : at_once, Part::whole);
    loop_along_row(1, Part::whole);
    // AVX2 has masks for whole words only.
    loop_along_row(1, !is_wide() && has_narrow_elements ? Part::first_lane : Part::masked);
    for (int pointer = 0; pointer < pointers(); ++pointer) {
      if (program_.pointers[pointer].row_bytes == 0) continue;
      mov(rax, program_.pointers[pointer].row_bytes);
      has_register(pointer) ? add(pointer_registers_[pointer], rax) : add(slot(pointer), rax);
    }
    dec(rows_);
    jg(next_row);
  }

  void loop_along_row(int vectors, Part part) {
    const int step = part == Part::first_lane ? 1 : vectors * lanes_;
    Xbyak::Label again;
    Xbyak::Label done;
    const auto compare_with_end = [&] {
      lea(rax, ptr[col_ + (part == Part::whole ? step : 1)]);
      cmp(rax, cols_);
    };
    compare_with_end();
    jg(done);
    L(again);
    part_ = part;
    for (int value = 0; value < std::ssize(program_.code); ++value) {
      for (vector_ = 0; vector_ < vectors; ++vector_) write(value);
    }
    add(col_, step);
    compare_with_end();
    jle(again);
    L(done);
  }

  Xmm vector_register(int number) const {
    return Xmm(number, is_wide() ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM, 32 * lanes_);
  }
  Xmm spare(int number) const { return vector_register(number); }
  Xmm register_of(int value) const {
    return vector_register(kSpareRegisters + vector_ * registers_.count +
                           registers_.of_value[value]);
  }
  bool is_constant(int value) const { return program_.code[value].kind == Op::constant; }
  bool is_zero(int value) const { return is_constant(value) && program_.code[value].bits == 0; }
  bool is_in(int value, const Xmm& place) const {
    return !is_constant(value) && register_of(value) == place;
  }

  // Only the last operand of an instruction can be in memory.
  template <class Use>
  void with_operand(int value, const Use& use) {
    is_constant(value) ? use(ptr[rip + constants_[value]]) : use(register_of(value));
  }
  void move(const Xmm& to, int value) {
    with_operand(value, [&](const Xbyak::Operand& from) { vmovups(to, from); });
  }
  Xmm in_register(int value, int spare_number) {
    if (!is_constant(value)) return register_of(value);
    move(spare(spare_number), value);
    return spare(spare_number);
  }

  void write(int value) {
    const LaneInstruction& instruction = program_.code[value];
    if (instruction.kind == Op::constant) return;
    if (instruction.kind == Op::store) return write_store(instruction);
    const Xmm to = register_of(value);
    if (instruction.kind == Op::load) return write_load(to, instruction.access);
    if (instruction.kind == Op::multiply_add) return write_multiply_add(to, instruction);
    if (instruction.kind == Op::choose) return write_choice(to, instruction);
    const Xmm a = in_register(instruction.args[0], 0);
    if (instruction.args[1] < 0) return write_unary(to, instruction, a);
    with_operand(instruction.args[1],
                 [&](const Xbyak::Operand& b) { write_binary(to, instruction.kind, a, b); });
  }

  void write_unary(const Xmm& to, const LaneInstruction& instruction, const Xmm& a) {
    const auto length = static_cast<uint8_t>(instruction.bits);
    if (instruction.kind == Op::sqrt) return vsqrtps(to, a);
    if (instruction.kind == Op::shift_left) return vpslld(to, a, length);
    if (instruction.kind == Op::shift_right) return vpsrld(to, a, length);
    const uint8_t mode = instruction.kind == Op::floor ? 0x9 : 0x8;
    is_wide() ? vrndscaleps(to, a, mode) : vroundps(to, a, mode);
  }

  void write_binary(const Xmm& to, Op kind, const Xmm& a, const Xbyak::Operand& b) {
    switch (kind) {
      case Op::add: return vaddps(to, a, b);
      case Op::subtract: return vsubps(to, a, b);
      case Op::multiply: return vmulps(to, a, b);
      case Op::divide: return vdivps(to, a, b);
      case Op::lesser: return vminps(to, a, b);
      case Op::greater: return vmaxps(to, a, b);
      case Op::and_bits: return vandps(to, a, b);
      case Op::or_bits: return vorps(to, a, b);
      case Op::xor_bits: return vxorps(to, a, b);
      default: return vpaddd(to, a, b);
    }
  }

  // The instruction overwrites one of its operands.
  void write_multiply_add(const Xmm& to, const LaneInstruction& instruction) {
    auto [a, b, c, unused] = instruction.args;
    if (is_in(b, to)) std::swap(a, b);
    if (is_in(a, to)) {
      const Xmm factor = in_register(b, 0);
      return with_operand(c, [&](const Xbyak::Operand& term) { vfmadd213ps(to, factor, term); });
    }
    if (!is_in(c, to)) move(to, c);
    if (is_constant(a)) std::swap(a, b);
    const Xmm factor = in_register(a, 0);
    with_operand(b, [&](const Xbyak::Operand& other) { vfmadd231ps(to, factor, other); });
  }

  void write_choice(const Xmm& to, const LaneInstruction& instruction) {
    const auto [a, b, x, y] = instruction.args;
    const uint8_t predicate = predicate_of(instruction.comparison);
    const Xmm left = in_register(a, 0);
    const Xmm mask = spare(0);
    with_operand(b, [&](const Xbyak::Operand& right) {
      is_wide() ? vcmpps(k1, left, right, predicate) : vcmpps(mask, left, right, predicate);
    });
    if (is_zero(y)) {
      return with_operand(x, [&](const Xbyak::Operand& chosen) {
        is_wide() ? vmovups(to | k1 | T_z, chosen) : vandps(to, mask, chosen);
      });
    }
    const Xmm otherwise = in_register(y, 1);
    if (is_zero(x) && !is_wide()) return vandnps(to, mask, otherwise);
    with_operand(x, [&](const Xbyak::Operand& chosen) {
      is_wide() ? vblendmps(to | k1, otherwise, chosen) : vblendvps(to, otherwise, chosen, mask);
    });
  }

  Xbyak::Address address_of(const LaneAccess& access) {
    if (!has_register(access.pointer)) mov(rax, slot(access.pointer));
    const Xbyak::Reg64 row =
        has_register(access.pointer) ? pointer_registers_[access.pointer] : rax;
    if (access.repeats) return ptr[row + access.displacement];
    const int ahead = vector_ * lanes_ * access.element_bytes;
    return ptr[row + col_ * access.element_bytes + (access.displacement + ahead)];
  }

  void write_load(const Xmm& to, const LaneAccess& access) {
    const Xbyak::Address from = address_of(access);
    const Xmm loaded = part_ == Part::masked && is_wide() ? to | k2 | T_z : to;
    if (access.repeats || part_ == Part::first_lane) {
      if (access.element_bytes == 4) return vpbroadcastd(to, from);
      access.element_bytes == 2 ? vpbroadcastw(to, from) : vpbroadcastb(to, from);
      if (access.element_bytes == 1) vpsrld(to, to, 24);
    } else if (access.element_bytes < 4) {
      access.element_bytes == 2 ? vpmovzxwd(loaded, from) : vpmovzxbd(loaded, from);
    } else if (part_ == Part::masked && !is_wide()) {
      vmovups(to, saved_mask());
      vmaskmovps(to, to, from);
    } else {
      vmovups(loaded, from);
    }
    if (access.element_bytes == 2) vpslld(to, to, 16);
    if (access.element_bytes == 1) vcvtdq2ps(to, to);
  }

  void write_store(const LaneInstruction& instruction) {
    const int bytes = instruction.access.element_bytes;
    Xmm value = in_register(instruction.args[0], 0);
    if (bytes < 4) {
      bytes == 2 ? vpsrld(spare(0), value, 16) : vcvttps2dq(spare(0), value);
      value = spare(0);
    }
    const Xbyak::Address to = address_of(instruction.access);
    if (!is_wide()) return write_store_without_masks(to, value, bytes);
    const Xmm kept = part_ == Part::masked ? value | k2 : value;
    if (bytes == 4) return vmovups(to, kept);
    bytes == 2 ? vpmovdw(to, kept) : vpmovdb(to, kept);
  }

  // A narrow value is in the first spare register.
  void write_store_without_masks(const Xbyak::Address& to, const Xmm& value, int bytes) {
    if (part_ == Part::first_lane) {
      if (bytes == 4) return vmovss(to, Xmm(value.getIdx()));
      return bytes == 2 ? vpextrw(to, xmm0, 0) : vpextrb(to, xmm0, 0);
    }
    if (part_ == Part::masked) {
      vmovups(ymm1, saved_mask());
      return vmaskmovps(to, ymm1, value);
    }
    if (bytes == 4) return vmovups(to, value);
    vextracti128(xmm1, ymm0, 1);
    vpackusdw(xmm0, xmm0, xmm1);
    if (bytes == 2) return vmovups(to, xmm0);
    vpackuswb(xmm0, xmm0, xmm0);
    vmovq(to, xmm0);
  }

  const LaneProgram& program_;
  const LaneRegisters registers_;
  const int lanes_;
  // The arguments come in rdi, rsi and rdx. rax is spare.
  const Xbyak::Reg64 rows_ = rsi;
  const Xbyak::Reg64 cols_ = rdx;
  const Xbyak::Reg64 col_ = rcx;
  const std::array<Xbyak::Reg64, 11> pointer_registers_{rdi, r8,  r9,  r10, r11, rbx,
                                                        rbp, r12, r13, r14, r15};
  std::vector<Xbyak::Label> constants_;
  Xbyak::Label lane_numbers_;
  Part part_ = Part::whole;
  int vector_ = 0;  // Which of those that are handled at once is being written.
};

}  // namespace

std::vector<uint8_t> x86_code_for(const LaneProgram& program, int lanes) {
  constexpr size_t kMostBytesOfAnInstruction = 64;
  const size_t instructions =
      program.code.size() * (kMostVectorsAtOnce + 2) + program.pointers.size() + 16;
  std::vector<uint8_t> buffer(instructions * kMostBytesOfAnInstruction);
  // The writer aligns its constants by their addresses.
  const size_t skipped = -reinterpret_cast<uintptr_t>(buffer.data()) % 64;
  const X86Writer writer(program, lanes, std::span(buffer).subspan(skipped));
  return {writer.getCode(), writer.getCode() + writer.getSize()};
}
#else
std::vector<uint8_t> x86_code_for(const LaneProgram& /*program*/, int /*lanes*/) { return {}; }
#endif

}  // namespace weft::detail::cpu
