// A list scheduler that keeps the given order, but for three things. A kernel that can join the
// launch before it goes at once, and a map of the same data even merges with it. Much smaller
// kernels go before a large one, so that none gets in the way of that. And updates wait until
// nothing else can run.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/backend/row_runs.h>
#include <weft/runtime/cuda/passes/passes.h>
#include <weft/runtime/ir/stage_builder.h>

#include <algorithm>
#include <set>
#include <utility>

namespace weft::detail::cuda {
namespace {

constexpr int64_t kMuchSmallerBy = 64;
constexpr int64_t kBytesOfAFewScalars = 256;
// These bound the search for a kernel that can join.
constexpr size_t kMostJoined = 8;
constexpr int kMostReadersTried = 16;
constexpr size_t kMostAlike = 256;
constexpr size_t kLongestMergedMap = 160;

// They must use some data alike, at each index. All that either writes, the other may use only so.
bool can_merge_maps(const Kernel& first, const Kernel& second) {
  if (!first.is_elementwise() || !second.is_elementwise() || first.pinned || second.pinned ||
      first.after.dims != second.after.dims ||
      first.after.code.size() + second.after.code.size() > kLongestMergedMap) {
    return false;
  }
  bool share_data = false;
  bool clash = false;
  for_each_view(first, [&](const View& own) {
    share_data =
        share_data || (!is_broadcast(own) && std::ranges::count(second.after.loads, own) > 0);
    for (const Store& store : second.after.stores) clash = clash || store.view.buffer == own.buffer;
  });
  for (const Store& store : first.after.stores) {
    clash = clash || store.request == Write::add;
    for (const View& load : second.after.loads)
      clash = clash || (load.buffer == store.view.buffer && load != store.view);
  }
  return share_data && !clash;
}

void merge_maps(Kernel& first, const Kernel& second, const std::vector<Buffer>& buffers) {
  StageBuilder builder(std::move(first.after), buffers);
  builder.add_stage(second.after);
  first.after = std::move(builder.stage());
}

class LineUp {
 public:
  explicit LineUp(KernelList& list)
      : list_(list),
        followers_(list.kernels.size()),
        awaited_(list.kernels.size()),
        bytes_(list.kernels.size()),
        ready_readers_(list.buffers.size()) {
    find_dependencies();
    for (int index = 0; index < std::ssize(list.kernels); ++index) {
      for_each_view(list.kernels[index],
                    [&](const View& view) { bytes_[index] += bytes_behind(view, list.buffers); });
      if (awaited_[index] == 0) make_ready(index);
    }
  }

  void run() {
    while (!ready_.empty() || !updates_.empty()) {
      if (ready_.empty()) {
        place_together(std::exchange(updates_, {}));
        continue;
      }
      const int next = *ready_.begin();
      const bool has_smaller =
          !by_size_.empty() && by_size_.begin()->first * kMuchSmallerBy < bytes_[next];
      const int chosen = has_smaller ? by_size_.begin()->second : next;
      const bool is_small = has_smaller || bytes_[next] <= kBytesOfAFewScalars;
      const std::set<int> alike = is_small ? ready_maps_like(chosen) : std::set<int>();
      alike.size() > 1 ? place_together(alike) : place_with_those_that_join(chosen);
    }
    std::vector<Kernel> kernels;
    kernels.reserve(order_.size());
    for (const int index : order_) kernels.push_back(std::move(list_.kernels[index]));
    list_.kernels = std::move(kernels);
  }

 private:
  const Kernel& kernel(int index) const { return list_.kernels[index]; }
  bool has_effects(int index) const {
    return kernel(index).can_fail() || kernel(index).traits().effects != Effects::none;
  }

  bool writes_a_variable(int index) const {
    bool writes = false;
    for_each_write(kernel(index), [&](const View& view) {
      writes = writes || list_.buffers[view.buffer].kind == Buffer::Kind::variable;
    });
    return writes;
  }

  void find_dependencies() {
    std::vector<int> last_writer(list_.buffers.size(), -1);
    std::vector<std::vector<int>> readers_since(list_.buffers.size());
    int last_with_effects = -1;
    for (int index = 0; index < std::ssize(list_.kernels); ++index) {
      const auto follow = [&](int earlier) {
        if (earlier < 0 || earlier == index) return;
        followers_[earlier].push_back(index);
        ++awaited_[index];
      };
      for_each_read(kernel(index), [&](const View& view) {
        follow(last_writer[view.buffer]);
        readers_since[view.buffer].push_back(index);
      });
      for_each_write(kernel(index), [&](const View& view) {
        follow(std::exchange(last_writer[view.buffer], index));
        std::ranges::for_each(std::exchange(readers_since[view.buffer], {}), follow);
      });
      if (has_effects(index) || writes_a_variable(index)) follow(last_with_effects);
      if (has_effects(index)) last_with_effects = index;
    }
  }

  void make_ready(int index) {
    if (kernel(index).is_elementwise() && writes_a_variable(index)) {
      updates_.insert(index);
      return;
    }
    ready_.insert(index);
    if (!kernel(index).involves_other_ranks()) by_size_.emplace(bytes_[index], index);
    for_each_read(kernel(index),
                  [&](const View& view) { ready_readers_[view.buffer].insert(index); });
  }

  void place(int index, bool joins) {
    list_.kernels[index].joins_previous = joins;
    order_.push_back(index);
    retire(index);
  }

  void retire(int index) {
    ready_.erase(index);
    by_size_.erase({bytes_[index], index});
    for_each_read(kernel(index),
                  [&](const View& view) { ready_readers_[view.buffer].erase(index); });
    for (const int follower : followers_[index]) {
      if (--awaited_[follower] == 0) make_ready(follower);
    }
  }

  // None of these maps needs another.
  void place_together(const std::set<int>& maps) {
    for (const int map : maps) place(map, map != *maps.begin());
  }

  std::set<int> ready_maps_like(int map) const {
    std::set<int> alike;
    auto other = by_size_.lower_bound({bytes_[map], map});
    for (; other != by_size_.end() && other->first == bytes_[map] && alike.size() < kMostAlike;
         ++other) {
      const Kernel& candidate = kernel(other->second);
      if (!candidate.is_elementwise() || candidate.after.code != kernel(map).after.code) break;
      alike.insert(other->second);
    }
    return alike;
  }

  void place_with_those_that_join(int first) {
    place(first, false);
    if (!kernel(first).is_elementwise() && !kernel(first).is<Reduce>()) return;
    std::vector<int> group{first};
    while (group.size() < kMostJoined) {
      const std::set<int> candidates = ready_readers_for(group);
      const auto merging = std::ranges::find_if(candidates, [&](int candidate) {
        return can_merge_maps(kernel(group.back()), kernel(candidate));
      });
      if (merging != candidates.end()) {
        merge_maps(list_.kernels[group.back()], kernel(*merging), list_.buffers);
        retire(*merging);
        continue;
      }
      const auto joining =
          std::ranges::find_if(candidates, [&](int candidate) { return joins(group, candidate); });
      if (joining == candidates.end()) break;
      place(*joining, true);
      group.push_back(*joining);
    }
  }

  // Of anything that the group reads or writes.
  std::set<int> ready_readers_for(const std::vector<int>& group) const {
    std::set<int> readers;
    for (const int member : group) {
      for_each_view(kernel(member), [&](const View& view) {
        int tried = 0;
        for (const int reader : ready_readers_[view.buffer]) {
          if (tried++ == kMostReadersTried) break;
          readers.insert(reader);
        }
      });
    }
    return readers;
  }

  bool joins(const std::vector<int>& group, int candidate) const {
    const Kernel& first = kernel(group[0]);
    const Kernel& reduction =
        first.is<Reduce>() ? first : kernel(group.size() > 1 ? group[1] : candidate);
    if (!reduction.is<Reduce>()) return false;
    const int64_t rows = element_count(reduction.after.dims);
    const int64_t inputs = element_count(reduction.before.dims);
    const auto is_over_the_rows = [&](const Kernel& other) {
      const int64_t count = element_count((other.is<Reduce>() ? other.before : other.after).dims);
      return (count == rows || count == inputs) && by_rows(other, rows).has_value();
    };
    return are_sibling_reductions(first, kernel(candidate)) ||
           (is_over_the_rows(first) && is_over_the_rows(kernel(candidate)));
  }

  KernelList& list_;
  // Per kernel.
  std::vector<std::vector<int>> followers_;
  std::vector<int> awaited_;
  std::vector<int64_t> bytes_;

  // The kernels that could run now.
  std::set<int> updates_;
  std::set<int> ready_;  // The others.
  std::set<std::pair<int64_t, int>> by_size_;
  std::vector<std::set<int>> ready_readers_;  // Per buffer.

  std::vector<int> order_;
};

}  // namespace

void line_up(KernelList& list) { LineUp(list).run(); }

}  // namespace weft::detail::cuda
