#include <weft/graph/memory.h>
#include <weft/runtime/ir/lifetimes.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {

std::vector<Lifetime> arena_lifetimes(const KernelList& list) {
  std::vector<Lifetime> lifetimes;
  std::vector<int64_t> position(list.buffers.size(), -1);
  for (int64_t index = 0, first = 0, end = 0; index < std::ssize(list.kernels); ++index) {
    if (index == end) {
      first = index;
      end = first + std::ssize(joined_at_start(std::span(list.kernels).subspan(first)));
    }
    for_each_view(list.kernels[index], [&](const View& view) {
      const Buffer& buffer = list.buffers[view.buffer];
      if (buffer.kind != Buffer::Kind::arena || buffer.count == 0) return;
      if (position[view.buffer] < 0) {
        position[view.buffer] = std::ssize(lifetimes);
        lifetimes.push_back({view.buffer, first, first});
      }
      lifetimes[position[view.buffer]].last = end - 1;
    });
  }
  return lifetimes;
}

int64_t peak_live_bytes(const KernelList& list) {
  std::vector<int64_t> change(list.kernels.size() + 1);
  for (const auto& [buffer, first, last] : arena_lifetimes(list)) {
    const int64_t bytes = round_up(list.buffers[buffer].bytes());
    change[first] += bytes;
    change[last + 1] -= bytes;
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return std::ranges::max(change);
}

}  // namespace weft::detail
