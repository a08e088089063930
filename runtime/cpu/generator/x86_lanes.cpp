#if defined(__x86_64__)
#include <weft/runtime/cpu/generator/x86_lanes.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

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

}  // namespace

X86Lanes::X86Lanes(const LaneProgram& program, int lanes, std::span<uint8_t> buffer)
    : CodeGenerator(buffer.size(), buffer.data()),
      program_(program),
      lanes_(lanes),
      registers_(program),
      constants_(program.code.size()) {
  setDefaultJmpNEAR(true);
}

Xbyak::Address X86Lanes::element_at(const LaneAccess& access, Position at,
                                    const Xbyak::Reg64& start, const Xbyak::Reg64& col) const {
  const Xbyak::RegExp row =
      start + (access.displacement + at.row * program_.pointers[access.pointer].row_bytes);
  if (access.repeats) return ptr[row];
  const int ahead = at.vector * lanes_ * access.element_bytes;
  return ptr[row + col * access.element_bytes + ahead];
}

Xbyak::Xmm X86Lanes::vector_register(int number) const {
  return Xmm(number, is_wide() ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM, 32 * lanes_);
}

void X86Lanes::write_mask() {
  if (is_wide()) {
    mov(ecx, -1);
    bzhi(eax, ecx, eax);
    kmovw(k2, eax);
  } else {
    vmovd(xmm0, eax);
    vpbroadcastd(ymm0, xmm0);
    vpcmpgtd(ymm0, ymm0, ptr[rip + lane_numbers_]);
    vmovups(saved_mask(), ymm0);
  }
}

void X86Lanes::write_mask(int lanes) {
  masked_lanes_ = lanes;
  if (lanes == 0) return;
  mov(eax, lanes);
  write_mask();
}

void X86Lanes::write_program(std::span<const Position> group, Part part) {
  group_ = group;
  part_ = part;
  for (int value = 0; value < std::ssize(program_.code); ++value) {
    for (member_ = 0; member_ < std::ssize(group); ++member_) write(value);
  }
}

void X86Lanes::write_constants() {
  align(64);
  for (size_t value = 0; value < program_.code.size(); ++value) {
    if (program_.code[value].kind != Op::constant) continue;
    L(constants_[value]);
    for (int lane = 0; lane < lanes_; ++lane) dd(program_.code[value].bits);
  }
  L(lane_numbers_);
  for (int lane = 0; lane < lanes_; ++lane) dd(lane);
}

Xbyak::Xmm X86Lanes::register_of(int value) const {
  if (const std::optional<Xmm> only = only_register_of(group_[member_])) return *only;
  return vector_register(kSpareRegisters + member_ * registers_.count + registers_.of_value[value]);
}

bool X86Lanes::is_shared_by_group(int value) const {
  if (!is_read_late(value)) return is_constant(value);
  const LaneAccess& access = program_.code[value].access;
  return std::ranges::all_of(group_, [&](const Position& at) {
    return (at.row == group_[0].row || is_same_in_all_rows(access)) &&
           (at.vector == group_[0].vector || access.repeats);
  });
}

// Only the last operand of an instruction can be in memory.
template <class Use>
void X86Lanes::with_operand(int value, const Use& use) {
  is_constant(value) ? use(ptr[rip + constants_[value]]) : use(register_of(value));
}

void X86Lanes::move(const Xmm& to, int value) {
  with_operand(value, [&](const Xbyak::Operand& from) { vmovups(to, from); });
}

Xbyak::Xmm X86Lanes::in_register(int value, int spare_number) {
  if (!is_constant(value)) return register_of(value);
  move(spare(spare_number), value);
  return spare(spare_number);
}

// For an operand of a binary instruction. What the group shares is read for its first member alone.
Xbyak::Xmm X86Lanes::in_register_for_group(int value, int spare_number) {
  if (member_ > 0 && is_shared_by_group(value)) return spare(spare_number);
  if (!is_read_late(value)) return in_register(value, spare_number);
  const LaneAccess& access = program_.code[value].access;
  if (is_in_register(access)) return register_of(value);
  write_load(spare(spare_number), access);
  return spare(spare_number);
}

void X86Lanes::write(int value) {
  const LaneInstruction& instruction = program_.code[value];
  if (instruction.kind == Op::constant || is_read_late(value)) return;
  if (instruction.kind == Op::store) return write_store(instruction);
  const Xmm to = register_of(value);
  if (instruction.kind == Op::load) return write_load(to, instruction.access);
  if (instruction.kind == Op::multiply_add) return write_multiply_add(to, instruction);
  if (instruction.kind == Op::choose) return write_choice(to, instruction);
  if (instruction.is_binary()) return write_binary(to, instruction);
  write_unary(to, instruction, in_register(instruction.args[0], 0));
}

void X86Lanes::write_unary(const Xmm& to, const LaneInstruction& instruction, const Xmm& a) {
  const auto length = static_cast<uint8_t>(instruction.bits);
  if (instruction.kind == Op::sqrt) return vsqrtps(to, a);
  if (instruction.kind == Op::shift_left) return vpslld(to, a, length);
  if (instruction.kind == Op::shift_right) return vpsrld(to, a, length);
  const uint8_t mode = instruction.kind == Op::floor ? 0x9 : 0x8;
  is_wide() ? vrndscaleps(to, a, mode) : vroundps(to, a, mode);
}

void X86Lanes::write_binary(const Xmm& to, const LaneInstruction& instruction) {
  const auto stays_in_memory = [&](int value) {
    const LaneAccess& access = program_.code[value].access;
    return is_read_late(value) && part_ == Part::whole && access.element_bytes == 4 &&
           !access.repeats && !is_shared_by_group(value) && !is_in_register(access);
  };
  auto [a, b, unused, also_unused] = instruction.args;
  const bool commutes = instruction.kind == Op::add || instruction.kind == Op::multiply;
  if (commutes && stays_in_memory(a)) std::swap(a, b);
  const Xmm left = in_register_for_group(a, 0);
  const auto apply = [&](const Xbyak::Operand& right) {
    write_binary(to, instruction.kind, left, right);
  };
  if (is_constant(b)) return with_operand(b, apply);
  if (stays_in_memory(b)) return apply(address_of(program_.code[b].access, group_[member_]));
  apply(in_register_for_group(b, 1));
}

void X86Lanes::write_binary(const Xmm& to, Op kind, const Xmm& a, const Xbyak::Operand& b) {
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
void X86Lanes::write_multiply_add(const Xmm& to, const LaneInstruction& instruction) {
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

void X86Lanes::write_choice(const Xmm& to, const LaneInstruction& instruction) {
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

void X86Lanes::write_load(const Xmm& to, const LaneAccess& access) {
  if (is_in_register(access)) return;
  const Xbyak::Address from = address_of(access, group_[member_]);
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

void X86Lanes::write_store(const LaneInstruction& instruction) {
  const int bytes = instruction.access.element_bytes;
  Xmm value = in_register(instruction.args[0], 0);
  if (bytes < 4) {
    bytes == 2 ? vpsrld(spare(0), value, 16) : vcvttps2dq(spare(0), value);
    value = spare(0);
  }
  const Xbyak::Address to = address_of(instruction.access, group_[member_]);
  if (!is_wide()) return write_store_without_masks(to, value, bytes);
  const Xmm kept = part_ == Part::masked ? value | k2 : value;
  if (bytes == 4) return vmovups(to, kept);
  bytes == 2 ? vpmovdw(to, kept) : vpmovdb(to, kept);
}

// The masked store of AVX2 is slow on AMD's processors.
void X86Lanes::write_store_in_pieces(const Xbyak::RegExp& to, const Xmm& value, int lanes) {
  const bool fills_a_half = lanes >= 4;
  if (fills_a_half) vmovups(ptr[to], Xmm(value.getIdx()));
  if (lanes > 4) vextractf128(xmm1, Xbyak::Ymm(value.getIdx()), 1);
  const Xmm rest = fills_a_half ? xmm1 : Xmm(value.getIdx());
  const Xbyak::RegExp after = to + (fills_a_half ? 16 : 0);
  if (lanes % 4 == 1) vmovss(ptr[after], rest);
  if (lanes % 4 >= 2) vmovlps(ptr[after], rest);
  if (lanes % 4 == 3) vextractps(ptr[after + 8], rest, 2);
}

// A narrow value is in the first spare register.
void X86Lanes::write_store_without_masks(const Xbyak::Address& to, const Xmm& value, int bytes) {
  if (part_ == Part::first_lane) {
    if (bytes == 4) return vmovss(to, Xmm(value.getIdx()));
    return bytes == 2 ? vpextrw(to, xmm0, 0) : vpextrb(to, xmm0, 0);
  }
  if (part_ == Part::masked) {
    if (masked_lanes_) return write_store_in_pieces(to.getRegExp(), value, *masked_lanes_);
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

}  // namespace weft::detail::cpu
#endif
