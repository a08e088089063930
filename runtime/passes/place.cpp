#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/runtime/ir/lifetimes.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace weft::detail {
namespace {

// Best fit among the gaps, which merge with their neighbours; else the arena grows.
class OffsetAllocator {
 public:
  int64_t take(int64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove_gap(offset);
      if (size > bytes) add_gap(offset + bytes, size - bytes);
      return offset;
    }
    const int64_t offset = take_gap_below(end_);
    if (bytes > Dim::kUnbounded / 2 - offset) fail("the step needs more than 2^62 bytes");
    end_ = offset + bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    const int64_t start = take_gap_below(offset);
    add_gap(start, offset + bytes - start);
  }

  int64_t end() const { return end_; }

 private:
  // Removes the gap that ends at `end`, and returns its start. Without one that is `end`.
  int64_t take_gap_below(int64_t end) {
    const auto above = by_offset_.lower_bound(end);
    if (above == by_offset_.begin()) return end;
    const auto [offset, size] = *std::prev(above);
    return offset + size == end ? end - remove_gap(offset) : end;
  }

  void add_gap(int64_t offset, int64_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  int64_t remove_gap(int64_t offset) {
    const int64_t size = by_offset_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t end_ = 0;
};

struct Placement {
  Extents offsets;  // By buffer.
  int64_t bytes;
};

// `lifetimes` are in the order of their first use.
Placement best_fit(const std::vector<Lifetime>& lifetimes, const KernelList& list) {
  const auto bytes_of = [&](int buffer) { return round_up(list.buffers[buffer].bytes()); };
  OffsetAllocator allocator;
  Extents offsets(list.buffers.size());
  std::multimap<int64_t, int> alive_until;
  for (const auto& [buffer, first, last] : lifetimes) {
    while (!alive_until.empty() && alive_until.begin()->first < first) {
      const int dead = alive_until.extract(alive_until.begin()).mapped();
      allocator.give_back(offsets[dead], bytes_of(dead));
    }
    alive_until.emplace(last, buffer);
    offsets[buffer] = allocator.take(bytes_of(buffer));
  }
  return {std::move(offsets), allocator.end()};
}

std::vector<Lifetime> reversed_in_time(std::vector<Lifetime> lifetimes) {
  for (Lifetime& lifetime : lifetimes)
    lifetime = {lifetime.buffer, -lifetime.last, -lifetime.first};
  std::ranges::stable_sort(lifetimes, {}, &Lifetime::first);
  return lifetimes;
}

void adopt(const Placement& placement, KernelList& list) {
  for (size_t buffer = 0; buffer < list.buffers.size(); ++buffer) {
    list.buffers[buffer].arena_offset = placement.offsets[buffer];
  }
  list.arena_bytes = placement.bytes;
}

}  // namespace

// Best fit does not see what comes later, so it runs both ways through time and keeps the better.
void place(KernelList& list) {
  const std::vector<Lifetime> lifetimes = arena_lifetimes(list);
  const Placement forwards = best_fit(lifetimes, list);
  const Placement backwards = best_fit(reversed_in_time(lifetimes), list);
  adopt(backwards.bytes < forwards.bytes ? backwards : forwards, list);
}

void place_apart(KernelList& list) {
  std::vector<Lifetime> lifetimes = arena_lifetimes(list);
  for (Lifetime& lifetime : lifetimes) lifetime.last = std::ssize(list.kernels);
  adopt(best_fit(lifetimes, list), list);
}

}  // namespace weft::detail
