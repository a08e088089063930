#include <weft/runtime/ir/same_work.h>

#include <algorithm>

namespace weft::detail {
namespace {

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

}  // namespace

bool same_work(const Kernel& a, const Kernel& b) {
  return same_core(a.core, b.core) && a.operands == b.operands && a.before == b.before &&
         a.after.dims == b.after.dims && a.after.loads == b.after.loads &&
         a.after.code == b.after.code && a.pinned == b.pinned;
}

size_t hash_of_work(const Kernel& kernel) {
  size_t hash = kernel.core.index();
  const auto mix = [&](uint64_t value) { hash = (hash ^ value ^ (hash >> 29)) * 0x100000001b3U; };
  for_each_read(kernel, [&](const View& view) {
    mix(view.buffer);
    mix(view.offset);
    std::ranges::for_each(view.dims, mix);
    std::ranges::for_each(view.strides, mix);
  });
  for (const Stage* stage : {&kernel.before, &kernel.after}) {
    std::ranges::for_each(stage->dims, mix);
    for (const Instruction& instruction : stage->code)
      mix(instruction.bits + static_cast<uint64_t>(instruction.fn));
  }
  return hash;
}

}  // namespace weft::detail
