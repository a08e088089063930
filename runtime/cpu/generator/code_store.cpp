#include <weft/graph/format.h>
#include <weft/runtime/cpu/arena_poison.h>
#include <weft/runtime/cpu/generator/code_store.h>
#include <weft/runtime/cpu/generator/x86_writer.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <sys/mman.h>

namespace weft::detail::cpu {
namespace {

// Null if the system refuses.
std::shared_ptr<uint8_t> executable_copy_of(std::span<const uint8_t> code) {
  const size_t bytes = code.size();
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  const std::shared_ptr<uint8_t> pages(static_cast<uint8_t*>(start),
                                       [bytes](uint8_t* mapped) { munmap(mapped, bytes); });
  std::ranges::copy(code, pages.get());
  return mprotect(start, bytes, PROT_READ | PROT_EXEC) == 0 ? pages : nullptr;
}

std::vector<uint8_t> machine_code_for([[maybe_unused]] const CodeStore::Program& program,
                                      [[maybe_unused]] int lanes) {
#if defined(__x86_64__)
  return std::visit([lanes](const auto& kind) { return x86_code_for(kind, lanes); }, program);
#else
  return {};
#endif
}

#ifdef WEFT_POISONS_ARENAS
constexpr bool kGeneratesByDefault = false;  // AddressSanitizer cannot see what such code touches.
#else
constexpr bool kGeneratesByDefault = true;
#endif

}  // namespace

int lanes_of_generated_code() {
  const auto has = [](Features features) { return (vector_loops().needs & features) == features; };
  const bool is_wanted = switch_in_environment("WEFT_GENERATE_CODE").value_or(kGeneratesByDefault);
  if (!is_wanted || !has(kAvx2Features)) return 0;
  static const bool kIsAllowed = executable_copy_of(std::array<uint8_t, 1>{}) != nullptr;
  if (!kIsAllowed) return 0;
  return has(kAvx512Features) ? 16 : 8;
}

bool CodeStore::can_add(const LaneProgram& program) const {
  return LaneRegisters(program).count <= most_registers(lanes_);
}

int64_t CodeStore::add(Program program) {
  const auto [entry, is_new] = positions_.try_emplace(std::move(program), std::ssize(code_));
  if (is_new) {
    const std::vector<uint8_t> loop = machine_code_for(entry->first, lanes_);
    code_.insert(code_.end(), loop.begin(), loop.end());
    code_.resize(round_up(std::ssize(code_)));
  }
  return entry->second;
}

void CodeStore::seal() {
  if (code_.empty()) return;
  pages_ = executable_copy_of(code_);
  if (pages_ == nullptr) fail("the system refused {} bytes for generated code", code_.size());
  positions_.clear();
  code_ = std::vector<uint8_t>();
}

}  // namespace weft::detail::cpu
