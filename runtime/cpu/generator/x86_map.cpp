// A loop goes along each row: over several vectors at once while they last, then over single
// vectors, and then over a part of one. If it reads windows that slide from row to row, as a
// depthwise convolution does, it takes several rows at once instead, and reads the taps once for
// all.
#if defined(__x86_64__)
#include <weft/runtime/cpu/generator/x86_lanes.h>
#include <weft/runtime/cpu/tile.h>

#include <algorithm>
#include <set>

namespace weft::detail::cpu {
namespace {

class MapWriter : public X86Lanes {
 public:
  MapWriter(const LaneProgram& program, int lanes, std::span<uint8_t> buffer)
      : X86Lanes(program, lanes, buffer) {
    const int fitting = most_registers(lanes) / registers_per_position();
    enter();
    if (takes_rows_together()) {
      for (int rows = std::min(fitting, kMostRowsAtOnce); rows > 1; rows /= 2)
        loop_over_rows(rows, 1);
    }
    // Rows are mostly a power of two long.
    loop_over_rows(1, std::min(fitting == 3 ? 2 : fitting, kMostVectorsAtOnce));
    leave_function();
    write_constants();
  }

 private:
  static constexpr int kMostRowsAtOnce = 7;

  int pointers() const { return static_cast<int>(program_.pointers.size()); }

  Xbyak::Address slot(int pointer) const { return qword[rsp + kMaskBytes + size_t{8} * pointer]; }
  int stack_bytes() const { return kMaskBytes + 8 * pointers(); }
  bool has_register(int pointer) const { return pointer < std::ssize(pointer_registers_); }
  std::span<const Xbyak::Reg64> registers_to_save() const {
    constexpr int kFreeToUse = 5;
    const int used = std::clamp<int>(pointers(), kFreeToUse, pointer_registers_.size());
    return std::span(pointer_registers_).first(used).subspan(kFreeToUse);
  }

  bool is_same_in_all_rows(const LaneAccess& access) const override {
    return program_.pointers[access.pointer].row_bytes == 0;
  }

  // Not with strided windows, whose memory is then read in an order that is not fetched ahead.
  bool takes_rows_together() const {
    std::set<std::pair<int, int64_t>> loaded;
    for (const LaneInstruction& made : program_.code) {
      if (made.kind == Op::load && !is_same_in_all_rows(made.access))
        loaded.emplace(made.access.pointer, made.access.displacement);
    }
    const int64_t read_again = std::ranges::count_if(loaded, [&](const auto& load) {
      const auto [pointer, displacement] = load;
      return loaded.contains({pointer, displacement + program_.pointers[pointer].row_bytes});
    });
    const auto has_near_rows = [](const LanePointer& pointer) {
      return std::abs(pointer.row_bytes) <= kLongestRowBytes;
    };
    return read_again > 0 && 2 * read_again >= std::ssize(loaded) &&
           std::ranges::all_of(program_.pointers, has_near_rows);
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
    write_mask();
  }

  void leave_function() {
    vzeroupper();
    add(rsp, stack_bytes());
    const std::span<const Xbyak::Reg64> saved = registers_to_save();
    for (size_t index = saved.size(); index-- > 0;) pop(saved[index]);
    ret();
  }

  // Takes so many rows at a time, for as long as there are enough.
  void loop_over_rows(int rows, int vectors) {
    Xbyak::Label again;
    Xbyak::Label done;
    cmp(rows_, rows);
    jl(done);
    L(again);
    xor_(col_, col_);
    if (vectors > 1) loop_along_rows(rows, vectors, Part::whole);
    loop_along_rows(rows, 1, Part::whole);
    // AVX2 has masks for whole words only.
    loop_along_rows(rows, 1,
                    !is_wide() && program_.has_narrow_elements() ? Part::first_lane : Part::masked);
    for (int pointer = 0; pointer < pointers(); ++pointer) {
      if (program_.pointers[pointer].row_bytes == 0) continue;
      mov(rax, rows * program_.pointers[pointer].row_bytes);
      has_register(pointer) ? add(pointer_registers_[pointer], rax) : add(slot(pointer), rax);
    }
    sub(rows_, rows);
    cmp(rows_, rows);
    jge(again);
    L(done);
  }

  void loop_along_rows(int rows, int vectors, Part part) {
    std::vector<Position> group;
    for (int row = 0; row < rows; ++row) {
      for (int vector = 0; vector < vectors; ++vector) group.push_back({row, vector});
    }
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
    write_program(group, part);
    add(col_, step);
    compare_with_end();
    jle(again);
    L(done);
  }

  Xbyak::Address address_of(const LaneAccess& access, Position at) override {
    if (!has_register(access.pointer)) mov(rax, slot(access.pointer));
    const Xbyak::Reg64 start =
        has_register(access.pointer) ? pointer_registers_[access.pointer] : rax;
    return element_at(access, at, start, col_);
  }

  // The arguments come in rdi, rsi and rdx. rax is spare.
  const Xbyak::Reg64 rows_ = rsi;
  const Xbyak::Reg64 cols_ = rdx;
  const Xbyak::Reg64 col_ = rcx;
  const std::array<Xbyak::Reg64, 11> pointer_registers_{rdi, r8,  r9,  r10, r11, rbx,
                                                        rbp, r12, r13, r14, r15};
};

}  // namespace

std::vector<uint8_t> x86_code_for(const LaneProgram& program, int lanes) {
  constexpr size_t kMostCopies = 26;  // Of the program, in all the loops.
  return X86Lanes::code_of<MapWriter>(
      program, lanes, program.code.size() * kMostCopies + 2 * program.pointers.size() + 32);
}

}  // namespace weft::detail::cpu
#endif
