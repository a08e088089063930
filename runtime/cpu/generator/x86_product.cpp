// For each few rows, a product goes across the panels. Its additions are in the order of
// vector/gemm.cpp. A map that needs few registers runs on the sums where they are, and for any
// other they move to the stack.
#if defined(__x86_64__)
#include <weft/graph/memory.h>
#include <weft/runtime/cpu/generator/x86_lanes.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

class ProductWriter : public X86Lanes {
 public:
  ProductWriter(const ProductProgram& product, int lanes, std::span<uint8_t> buffer)
      : X86Lanes(product.map, lanes, buffer),
        product_(product),
        keeps_sums_(registers_per_position() == 1 && starts_with_the_sums()) {
    enter();
    Xbyak::Label next_rows;
    L(next_rows);
    loop_over_panels();
    move_down();
    dec(field(offsetof(ProductCall, blocks)));
    jg(next_rows);
    leave_function();
    write_constants();
  }

 private:
  // What addresses count from: an operand's start, or one of its listed rows.
  struct Base {
    int operand;
    int row;

    bool operator==(const Base&) const = default;
  };

  static constexpr int kLineBytes = kAlignment;
  static constexpr int kOffsetBytes = sizeof(int64_t);
  static constexpr int kSumBytes = sizeof(float);
  // The stack has the mask, four addresses, and from its second line on a block of sums.
  static constexpr int kStackBytes = 32 * kLineBytes;

  Xbyak::Address callers_stack() const { return qword[rsp + kMaskBytes]; }
  Xbyak::Address panel() const { return qword[rsp + kMaskBytes + 8]; }
  Xbyak::Address depth_end() const { return qword[rsp + kMaskBytes + 16]; }
  Xbyak::Address unrolled_end() const { return qword[rsp + kMaskBytes + 24]; }
  Xbyak::Address on_stack(Position at) const {
    return ptr[rsp + kLineBytes + bytes_of(index_of(at))];
  }

  Xbyak::Address field(size_t offset) const { return qword[call_ + offset]; }
  Xbyak::Address ahead(size_t offset) const { return field(offsetof(ProductCall, ahead) + offset); }
  Xbyak::Address start_of(int operand) const {
    return field(offsetof(ProductCall, operands) + operand * sizeof(ProductCall::Operand));
  }
  Xbyak::Address row_offsets_of(int operand) const {
    return ptr[start_of(operand).getRegExp() + offsetof(ProductCall::Operand, row_offsets)];
  }

  int64_t bytes_of(int vectors) const { return int64_t{vectors} * lanes_ * kSumBytes; }
  int index_of(Position at) const { return at.row * product_.vectors + at.vector; }
  Xmm sum_at(Position at) const { return vector_register(2 * lanes_ - 1 - index_of(at)); }

  // Of a block's vectors from `first` up to `end`, in all its rows.
  std::vector<Position> positions(int first, int end) const {
    std::vector<Position> all;
    for (int row = 0; row < product_.rows; ++row) {
      for (int vector = first; vector < end; ++vector) all.push_back({row, vector});
    }
    return all;
  }

  // Whether the map's first instruction that is no load reads the sums, and no later one does.
  bool starts_with_the_sums() const {
    const auto loads_sums = [&](const LaneInstruction& made) {
      return made.kind == Op::load && product_.operands[made.access.pointer].is_sums;
    };
    const auto first = std::ranges::find_if(
        program_.code, [](const LaneInstruction& made) { return !made.operands().empty(); });
    return std::ranges::count_if(program_.code, loads_sums) == 1 &&
           std::ranges::any_of(first->operands(),
                               [&](int operand) { return loads_sums(program_.code[operand]); });
  }

  void enter() {
    for (const Xbyak::Reg64& saved : saved_registers_) push(saved);
    mov(rax, rsp);
    sub(rsp, kStackBytes);
    and_(rsp, -kLineBytes);
    mov(callers_stack(), rax);
    write_mask(product_.last_cols % lanes_);
    mov(rdx, field(offsetof(ProductCall, depth_offsets)));
    mov(rax, field(offsetof(ProductCall, depth)));
    lea(step_, ptr[rdx + rax * kOffsetBytes]);
    mov(depth_end(), step_);
    and_(rax, -ProductCall::kDepthPerFetch);
    lea(step_, ptr[rdx + rax * kOffsetBytes]);
    mov(unrolled_end(), step_);
    mov(fetched_, ahead(offsetof(ProductCall::Ahead, next)));
  }

  void leave_function() {
    mov(ahead(offsetof(ProductCall::Ahead, next)), fetched_);
    vzeroupper();
    mov(rsp, callers_stack());
    for (size_t index = saved_registers_.size(); index-- > 0;) pop(saved_registers_[index]);
    ret();
  }

  void point_at_rows() {
    mov(rdx, field(offsetof(ProductCall, left)));
    mov(rax, field(offsetof(ProductCall, row_offsets)));
    for (int row = 0; row < product_.rows; ++row) {
      mov(left_rows_[row], qword[rax + size_t{kOffsetBytes} * row]);
      lea(left_rows_[row], ptr[rdx + left_rows_[row] * kSumBytes]);
    }
  }

  void move_down() {
    add(field(offsetof(ProductCall, row_offsets)), product_.rows * kOffsetBytes);
    imul(rax, field(offsetof(ProductCall, sums_row_bytes)), product_.rows);
    add(field(offsetof(ProductCall, sums)), rax);
    for (int operand = 0; operand < std::ssize(product_.operands); ++operand) {
      const bool is_listed = product_.operands[operand].has_listed_rows;
      const int64_t row_bytes = is_listed ? kOffsetBytes : program_.pointers[operand].row_bytes;
      if (row_bytes == 0) continue;
      mov(rax, product_.rows * row_bytes);
      add(is_listed ? row_offsets_of(operand) : start_of(operand), rax);
    }
  }

  void loop_over_panels() {
    const int panel_cols = product_.vectors * lanes_;
    Xbyak::Label again;
    Xbyak::Label last;
    Xbyak::Label done;
    const auto compare_with_end = [&] {
      lea(rax, ptr[col_ + panel_cols]);
      cmp(rax, field(offsetof(ProductCall, cols)));
    };
    mov(right_, field(offsetof(ProductCall, panels)));
    xor_(col_, col_);
    compare_with_end();
    jg(last);
    L(again);
    mov(panel(), right_);
    write_block(panel_cols);
    mov(right_, panel());
    add(right_, field(offsetof(ProductCall, panel_bytes)));
    add(col_, panel_cols);
    compare_with_end();
    jle(again);
    L(last);
    if (product_.last_cols == 0) return;
    cmp(col_, field(offsetof(ProductCall, cols)));
    jge(done);
    write_block(product_.last_cols);
    L(done);
  }

  void write_block(int cols) {
    const int vectors = (cols + lanes_ - 1) / lanes_;
    Xbyak::Label added;
    Xbyak::Label waits;
    Xbyak::Label done;
    loop_over_depth(vectors);
    jump_unless(offsetof(ProductCall, adds), added);
    for_each_waiting(vectors, [&](const Xmm& sum, const auto& at) { vaddps(sum, sum, at); });
    L(added);
    jump_unless(offsetof(ProductCall, finishes), waits);
    write_map(cols);
    jmp(done);
    L(waits);
    for_each_waiting(vectors, [&](const Xmm& sum, const auto& at) { vmovups(at, sum); });
    L(done);
  }

  void jump_unless(size_t flag, const Xbyak::Label& target) {
    cmp(byte[call_ + flag], 0);
    je(target);
  }

  template <class Use>
  void for_each_waiting(int vectors, const Use& use) {
    mov(rax, field(offsetof(ProductCall, sums)));
    for (const Position at : positions(0, vectors)) {
      if (at.row > 0 && at.vector == 0) add(rax, field(offsetof(ProductCall, sums_row_bytes)));
      use(sum_at(at), ptr[rax + col_ * kSumBytes + bytes_of(at.vector)]);
    }
  }

  // One access to each large operand, and a store if it has one.
  std::vector<LaneInstruction> large_accesses() const {
    std::vector<LaneInstruction> accesses;
    std::vector<bool> is_listed(product_.operands.size());
    for (size_t value = program_.code.size(); value-- > 0;) {
      const LaneAccess& access = program_.code[value].access;
      if (access.element_bytes == 0 || !product_.operands[access.pointer].is_large ||
          is_listed[access.pointer]) {
        continue;
      }
      is_listed[access.pointer] = true;
      accesses.push_back(program_.code[value]);
    }
    return accesses;
  }

  // A store to a line that another core has would hold up all the stores after it.
  void fetch_row(const LaneInstruction& instruction, int vectors) {
    const LaneAccess& access = instruction.access;
    if (product_.operands[access.pointer].has_listed_rows) {
      mov(rax, row_offsets_of(access.pointer));
      imul(rdx, qword[rax + fetched_row_ * kOffsetBytes], access.element_bytes);
    } else {
      imul(rdx, fetched_row_, static_cast<int>(program_.pointers[access.pointer].row_bytes));
    }
    add(rdx, start_of(access.pointer));
    // The last vector of each line, since a row need not start where a line does.
    const int per_line = kLineBytes / (lanes_ * access.element_bytes);
    for (int vector = (vectors - 1) % per_line; vector < vectors; vector += per_line) {
      const Xbyak::Address line = element_at(access, {0, vector}, rdx, col_);
      instruction.kind == Op::store ? prefetchw(line) : prefetcht0(line);
    }
  }

  // The map's large operands are fetched a row at a time, with a stretch of the depth after each.
  // All at once they would fill the queue of misses, and the arithmetic would wait.
  void loop_over_depth(int vectors) {
    point_at_rows();
    for (const Position at : positions(0, vectors)) vxorps(sum_at(at), sum_at(at), sum_at(at));
    mov(step_, field(offsetof(ProductCall, depth_offsets)));
    Xbyak::Label next_row;
    Xbyak::Label fetched;
    if (const std::vector<LaneInstruction> accesses = large_accesses(); !accesses.empty()) {
      jump_unless(offsetof(ProductCall, finishes), fetched);
      xor_(fetched_row_, fetched_row_);
      L(next_row);
      for (const LaneInstruction& access : accesses) fetch_row(access, vectors);
      mov(stretch_end_, step_);
      add(stretch_end_, field(offsetof(ProductCall, stretch_bytes)));
      loop_over_steps(ProductCall::kDepthPerFetch, vectors, stretch_end_);
      inc(fetched_row_);
      cmp(fetched_row_, product_.rows);
      jl(next_row);
    }
    L(fetched);
    mov(stretch_end_, unrolled_end());
    loop_over_steps(ProductCall::kDepthPerFetch, vectors, stretch_end_);
    loop_over_steps(1, vectors, depth_end());
  }

  void loop_over_steps(int steps, int vectors, const Xbyak::Operand& end) {
    Xbyak::Label again;
    Xbyak::Label done;
    cmp(step_, end);
    jae(done);
    L(again);
    if (steps == ProductCall::kDepthPerFetch) fetch_ahead();
    for (int step = 0; step < steps; ++step) write_step(step, vectors);
    add(right_, steps * product_.bytes_per_step);
    add(step_, steps * kOffsetBytes);
    cmp(step_, end);
    jb(again);
    L(done);
  }

  void fetch_ahead() {
    Xbyak::Label in_row;
    for (int line = 0; line < ProductCall::kLinesPerFetch; ++line)
      prefetcht1(ptr[fetched_ + size_t{kLineBytes} * line]);
    add(fetched_, ahead(offsetof(ProductCall::Ahead, step)));
    cmp(fetched_, ahead(offsetof(ProductCall::Ahead, row_end)));
    jl(in_row);
    add(fetched_, ahead(offsetof(ProductCall::Ahead, gap)));
    mov(rax, ahead(offsetof(ProductCall::Ahead, stride)));
    add(ahead(offsetof(ProductCall::Ahead, row_end)), rax);
    L(in_row);
  }

  // The lowest registers take a row of the panel, and the next two an element of each left row.
  void write_step(int step, int vectors) {
    mov(rax, qword[step_ + size_t{kOffsetBytes} * step]);
    const Xbyak::RegExp right_row = right_ + int64_t{step} * product_.bytes_per_step;
    for (int vector = 0; vector < vectors; ++vector)
      vmovups(vector_register(vector), ptr[right_row + bytes_of(vector)]);
    for (const Position at : positions(0, vectors)) {
      const Xmm left = vector_register(product_.vectors + at.row % 2);
      if (at.vector == 0) vbroadcastss(left, ptr[left_rows_[at.row] + rax * kSumBytes]);
      const Xmm right = vector_register(at.vector);
      product_.has_pairs ? vdpbf16ps(sum_at(at), left, right)
                         : vfmadd231ps(sum_at(at), left, right);
    }
  }

  void write_map(int cols) {
    if (program_.code.empty()) return;
    const int whole = cols / lanes_;
    const int vectors = (cols + lanes_ - 1) / lanes_;
    if (!keeps_sums_) {
      for (const Position at : positions(0, vectors)) vmovaps(on_stack(at), sum_at(at));
    }
    hold_addresses(Op::store);
    hold_addresses(Op::load);
    if (keeps_sums_) {
      // Down each column, whose rows share a bias or the like.
      for (int vector = 0; vector < vectors; ++vector)
        write_program(positions(vector, vector + 1), vector < whole ? Part::whole : Part::masked);
    } else {
      write_in_groups(positions(0, whole), Part::whole);
      write_in_groups(positions(whole, vectors), Part::masked);
    }
    held_.clear();
  }

  // Addresses go into the registers that the depth has left, which saves loading them for each
  // vector.
  void hold_addresses(Op kind) {
    for (const LaneInstruction& instruction : program_.code) {
      const LaneAccess& access = instruction.access;
      if (instruction.kind != kind || product_.operands[access.pointer].is_sums) continue;
      for (int row = 0; row < product_.rows && held_.size() < address_registers_.size(); ++row) {
        const Base base = base_of(access, row);
        if (std::ranges::count(held_, base) > 0) continue;
        load_base(address_registers_[held_.size()], base, access.element_bytes);
        held_.push_back(base);
      }
    }
  }

  Base base_of(const LaneAccess& access, int row) const {
    return {access.pointer, product_.operands[access.pointer].has_listed_rows ? row : 0};
  }

  void load_base(const Xbyak::Reg64& to, Base base, int element_bytes) {
    mov(to, start_of(base.operand));
    if (!product_.operands[base.operand].has_listed_rows) return;
    mov(rax, row_offsets_of(base.operand));
    mov(rax, qword[rax + size_t{kOffsetBytes} * base.row]);
    lea(to, ptr[to + rax * element_bytes]);
  }

  void write_in_groups(std::span<const Position> all, Part part) {
    const size_t at_once =
        std::min(most_registers(lanes_) / registers_per_position(), kMostVectorsAtOnce);
    for (size_t first = 0; first < all.size(); first += at_once)
      write_program(all.subspan(first, std::min(at_once, all.size() - first)), part);
  }

  std::optional<Xmm> only_register_of(Position at) const override {
    return keeps_sums_ ? std::optional(sum_at(at)) : std::nullopt;
  }

  bool is_in_register(const LaneAccess& access) const override {
    return keeps_sums_ && product_.operands[access.pointer].is_sums;
  }

  bool is_same_in_all_rows(const LaneAccess& access) const override {
    const ProductProgram::Operand& operand = product_.operands[access.pointer];
    return !operand.is_sums && !operand.has_listed_rows &&
           program_.pointers[access.pointer].row_bytes == 0;
  }

  Xbyak::Address address_of(const LaneAccess& access, Position at) override {
    if (product_.operands[access.pointer].is_sums) return on_stack(at);
    const auto held = std::ranges::find(held_, base_of(access, at.row));
    if (held == held_.end()) load_base(rdx, base_of(access, at.row), access.element_bytes);
    const Xbyak::Reg64 base = held == held_.end() ? rdx : address_registers_[held - held_.begin()];
    return element_at(access, at, base, col_);
  }

  const ProductProgram& product_;
  const bool keeps_sums_;
  // rax and rdx are spare.
  const Xbyak::Reg64 call_ = rdi;
  const Xbyak::Reg64 right_ = rsi;
  const Xbyak::Reg64 col_ = rcx;
  const Xbyak::Reg64 step_ = rbx;  // Points at its offset in the left factor.
  const Xbyak::Reg64 stretch_end_ = rbp;
  const Xbyak::Reg64 fetched_row_ = r15;
  const Xbyak::Reg64 fetched_ = r14;
  const std::array<Xbyak::Reg64, ProductProgram::kMostRows> left_rows_{r8, r9, r10, r11, r12, r13};
  const std::array<Xbyak::Reg64, 9> address_registers_{r8, r9, r10, r11, r12, r13, r15, rbx, rsi};
  const std::array<Xbyak::Reg64, 6> saved_registers_{rbx, rbp, r12, r13, r14, r15};
  std::vector<Base> held_;  // In the address registers, while the map is being written.
};

}  // namespace

std::vector<uint8_t> x86_code_for(const ProductProgram& program, int lanes) {
  // A whole block and a last one, each with its steps, its fetching and its map.
  const size_t for_each_sum = program.map.code.size() + program.operands.size() + 4;
  return X86Lanes::code_of<ProductWriter>(program, lanes,
                                          2 * for_each_sum * program.rows * program.vectors + 64);
}

}  // namespace weft::detail::cpu
#endif
