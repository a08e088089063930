#include <weft/runtime/cpu/generator/lane_program.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

std::vector<bool> loads_that_can_wait(const LaneProgram& program) {
  std::vector<int> uses(program.code.size());
  for (const LaneInstruction& instruction : program.code) {
    for (const int operand : instruction.operands()) ++uses[operand];
  }
  std::vector<bool> flags(program.code.size());
  int last_store = -1;
  for (int value = 0; value < std::ssize(program.code); ++value) {
    const LaneInstruction& instruction = program.code[value];
    if (instruction.kind == LaneInstruction::Kind::store) last_store = value;
    if (!instruction.is_binary()) continue;
    for (const int operand : instruction.operands()) {
      flags[operand] = program.code[operand].kind == LaneInstruction::Kind::load &&
                       uses[operand] == 1 && operand > last_store;
    }
  }
  return flags;
}

}  // namespace

std::span<const int> LaneInstruction::operands() const {
  return {args.begin(), std::ranges::find(args, -1)};
}

bool LaneProgram::has_narrow_elements() const {
  return std::ranges::any_of(code, [](const LaneInstruction& instruction) {
    return instruction.access.element_bytes % 4 != 0;
  });
}

void LaneProgram::prune() {
  std::vector<bool> needed(code.size());
  for (size_t value = code.size(); value-- > 0;) {
    if (code[value].kind == LaneInstruction::Kind::store) needed[value] = true;
    if (!needed[value]) continue;
    for (const int operand : code[value].operands()) needed[operand] = true;
  }
  std::vector<int> renamed(code.size());
  int kept = 0;
  for (size_t value = 0; value < code.size(); ++value) {
    if (!needed[value]) continue;
    for (int& operand : code[value].args) operand = operand < 0 ? operand : renamed[operand];
    renamed[value] = kept;
    code[kept++] = code[value];
  }
  code.resize(kept);
}

LaneRegisters::LaneRegisters(const LaneProgram& program)
    : is_read_late(loads_that_can_wait(program)), of_value(program.code.size(), -1) {
  const int end = static_cast<int>(program.code.size());
  std::vector<int> last_use(end);
  for (int value = 0; value < end; ++value) {
    for (const int operand : program.code[value].operands()) last_use[operand] = value;
  }
  std::vector<int> free;
  for (int value = 0; value < end; ++value) {
    const LaneInstruction& instruction = program.code[value];
    for (const int operand : instruction.operands()) {
      if (last_use[operand] != value || of_value[operand] < 0) continue;
      free.push_back(of_value[operand]);
      last_use[operand] = -1;
    }
    using enum LaneInstruction::Kind;
    if (instruction.kind == constant || instruction.kind == store || is_read_late[value]) continue;
    if (free.empty()) free.push_back(count++);
    of_value[value] = free.back();
    free.pop_back();
  }
}

}  // namespace weft::detail::cpu
