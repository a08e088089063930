#include <weft/runtime/ir/same_work.h>
#include <weft/runtime/lower/repeats.h>

namespace weft::detail {

const Kernel* Repeats::find_or_note(const Kernel& next, const std::vector<Kernel>& kernels) {
  if (next.traits().effects != Effects::none) return nullptr;
  const size_t hash = hash_of_work(next);
  const auto [first, last] = positions_by_hash_.equal_range(hash);
  for (auto entry = first; entry != last; ++entry) {
    if (same_work(kernels[entry->second], next)) return &kernels[entry->second];
  }
  positions_by_hash_.emplace(hash, kernels.size());
  return nullptr;
}

}  // namespace weft::detail
