#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/runtime/passes/passes.h>

#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace weft::detail {
namespace {

// Per buffer, the last kernel that touches it. A view counts as a use of its whole buffer.
std::vector<int64_t> last_uses(const KernelList& list) {
  std::vector<int64_t> last(list.buffers.size(), -1);
  for (int64_t index = 0; index < std::ssize(list.kernels); ++index) {
    for_each_view(list.kernels[index], [&](const View& view) { last[view.buffer] = index; });
  }
  return last;
}

struct Lifetime {
  int buffer;
  int64_t bytes;
  int64_t first;
  int64_t last;
};

// Of the buffers that take space in the arena, in the order of their first use.
std::vector<Lifetime> lifetimes(const KernelList& list) {
  std::vector<int64_t> last = last_uses(list);
  std::vector<Lifetime> all;
  for (int64_t index = 0; index < std::ssize(list.kernels); ++index) {
    for_each_view(list.kernels[index], [&](const View& view) {
      const Buffer& buffer = list.buffers[view.buffer];
      if (buffer.kind != Buffer::Kind::arena || buffer.count == 0 || last[view.buffer] < 0) return;
      all.push_back(
          {view.buffer, round_up(buffer.bytes()), index, std::exchange(last[view.buffer], -1)});
    });
  }
  return all;
}

bool copies_onto_itself(const Kernel& kernel) {
  const Stage& stage = kernel.after;
  return kernel.is<Map>() && !kernel.pinned && stage.code.size() == 1 && stage.loads.size() == 1 &&
         stage.stores.size() == 1 && stage.stores[0] == Store{stage.loads[0], 0};
}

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

// The offset of each, and the size of the arena.
std::pair<Extents, int64_t> place_in_order(const std::vector<Lifetime>& all, bool reuse) {
  OffsetAllocator allocator;
  Extents offsets;
  std::multimap<int64_t, size_t> alive_until;
  for (const Lifetime& life : all) {
    while (reuse && !alive_until.empty() && alive_until.begin()->first < life.first) {
      const size_t dead = alive_until.extract(alive_until.begin()).mapped();
      allocator.give_back(offsets[dead], all[dead].bytes);
    }
    alive_until.emplace(life.last, offsets.size());
    offsets.push_back(allocator.take(life.bytes));
  }
  return {offsets, allocator.end()};
}

}  // namespace

void overwrite_dying_inputs(KernelList& list) {
  std::vector<int64_t> last = last_uses(list);
  std::vector<int> renamed(list.buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  std::vector<bool> written(list.buffers.size());
  const auto interchangeable = [&](int a, int b) {
    const Buffer& x = list.buffers[a];
    const Buffer& y = list.buffers[b];
    return x.kind == Buffer::Kind::arena && y.kind == x.kind && x.dtype == y.dtype &&
           x.count == y.count;
  };
  for (int64_t index = 0; index < std::ssize(list.kernels); ++index) {
    Kernel& kernel = list.kernels[index];
    const auto rename = [&](View& view) { view.buffer = renamed[view.buffer]; };
    for_each_view(kernel, rename);
    for_each_write(kernel, [&](const View& output) {
      const int fresh = output.buffer;
      if (written[fresh]) return;
      written[fresh] = true;
      for_each_read(kernel, [&](const View& input) {
        const int dying = input.buffer;
        if (renamed[fresh] != fresh || last[dying] != index || !interchangeable(fresh, dying) ||
            !can_overwrite(kernel, fresh, dying)) {
          return;
        }
        renamed[fresh] = dying;
        last[dying] = std::max(last[fresh], index + 1);
      });
    });
    for_each_write(kernel, rename);
  }
  std::erase_if(list.kernels, copies_onto_itself);
}

int64_t peak_live_bytes(const KernelList& list) {
  std::vector<int64_t> change(list.kernels.size() + 1);
  for (const auto& [buffer, bytes, first, last] : lifetimes(list)) {
    change[first] += bytes;
    change[last + 1] -= bytes;
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return std::ranges::max(change);
}

// Best fit does not see what comes later, so it runs both ways through time and keeps the better.
int64_t place_buffers(KernelList& list, bool reuse) {
  std::vector<Lifetime> all = lifetimes(list);
  int64_t smallest = Dim::kUnbounded;
  for (int direction = 0; direction < 2; ++direction) {
    const auto [offsets, size] = place_in_order(all, reuse);
    for (size_t i = 0; size < smallest && i < all.size(); ++i)
      list.buffers[all[i].buffer].slot = offsets[i];
    smallest = std::min(smallest, size);
    for (Lifetime& life : all) life = {life.buffer, life.bytes, -life.last, -life.first};
    std::ranges::stable_sort(all, {}, &Lifetime::first);
  }
  return smallest;
}

}  // namespace weft::detail
