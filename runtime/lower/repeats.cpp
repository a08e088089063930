#include <weft/runtime/lower/repeats.h>

namespace weft::detail {
namespace {

size_t hash_of(const Kernel& kernel) {
  size_t hash = kernel.core.index();
  const auto mix = [&](uint64_t value) { hash = (hash ^ value ^ (hash >> 29)) * 0x100000001b3U; };
  for_each_read(kernel, [&](const View& view) {
    mix(view.buffer);
    mix(view.offset);
  });
  for (const Instruction& instruction : kernel.after.code) {
    mix(instruction.bits + static_cast<uint64_t>(instruction.fn));
  }
  return hash;
}

bool same_core(const Core& a, const Core& b) {
  const auto equals_b = [&]<class Kind>(const Kind& core) {
    if constexpr (Kind::kTraits.effects == Effects::none) {
      return std::holds_alternative<Kind>(b) && core == std::get<Kind>(b);
    } else {
      return false;
    }
  };
  return std::visit(equals_b, a);
}

bool same_work(const Kernel& a, const Kernel& b) {
  return same_core(a.core, b.core) && a.operands == b.operands && a.before == b.before &&
         a.after.dims == b.after.dims && a.after.loads == b.after.loads &&
         a.after.code == b.after.code && a.pinned == b.pinned;
}

}  // namespace

const Kernel* Repeats::find_or_note(const Kernel& next, const std::vector<Kernel>& kernels) {
  if (next.traits().effects != Effects::none) return nullptr;
  const size_t hash = hash_of(next);
  const auto [first, last] = positions_by_hash_.equal_range(hash);
  for (auto entry = first; entry != last; ++entry) {
    if (same_work(kernels[entry->second], next)) return &kernels[entry->second];
  }
  positions_by_hash_.emplace(hash, kernels.size());
  return nullptr;
}

}  // namespace weft::detail
