// A list scheduler. A kernel that makes a variable's new value waits until it may write the
// variable itself. If only such kernels are left, the first one writes to the arena instead, and a
// copy at the end of the step completes its assignment.
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <utility>

namespace weft::detail {
namespace {

class Scheduler {
 public:
  explicit Scheduler(KernelList& list)
      : list_(list),
        readers_(list.readers()),
        followers_(list.kernels.size()),
        awaited_(list.kernels.size()),
        direct_(list.kernels.size()),
        unread_(list.buffers.size()),
        assigner_(list.buffers.size(), -1),
        fallible_(std::ranges::count_if(list.kernels, &Kernel::can_fail)) {
    const std::vector<std::vector<int>> writers = list.writers();
    for (size_t buffer = 0; buffer < writers.size(); ++buffer) {
      unread_[buffer] = std::ssize(readers_[buffer]);
      const std::vector<int>& chain = writers[buffer];
      for (size_t next = 1; next < chain.size(); ++next) require(chain[next - 1], chain[next]);
      if (chain.empty()) continue;
      for (const int reader : readers_[buffer]) require(chain.back(), reader);
    }
    keep_order_among_ranks();
    for (const Assignment& assignment : list.assignments) {
      const std::vector<int>& chain = writers[assignment.value.buffer];
      if (chain.empty() ||
          !can_overwrite(list.kernels[chain[0]], assignment.value.buffer, assignment.variable)) {
        copied_.push_back(assignment);
        continue;
      }
      direct_[chain[0]].push_back(assignment);
      assigner_[assignment.variable] = chain[0];
    }
  }

  void run() {
    for (int kernel = 0; kernel < std::ssize(awaited_); ++kernel) {
      if (awaited_[kernel] == 0) make_ready(kernel);
    }
    while (!ready_.empty() || !parked_.empty()) {
      const bool stuck = ready_.empty();
      const int kernel = stuck ? parked_.extract(parked_.begin()).value() : ready_.top().second;
      if (!stuck) ready_.pop();
      std::vector<Assignment>& direct = direct_[kernel];
      const auto blocked = std::stable_partition(
          direct.begin(), direct.end(), [&](auto& entry) { return may_assign(kernel, entry); });
      if (blocked != direct.end() && !stuck) {
        parked_.insert(kernel);
        continue;
      }
      copied_.insert(copied_.end(), blocked, direct.end());
      direct.erase(blocked, direct.end());
      finish(kernel);
    }
    rewrite();
  }

 private:
  void require(int earlier, int later) {
    followers_[earlier].push_back(later);
    ++awaited_[later];
  }

  // Ranks with other batch sizes have other plans, but all must exchange in the same order.
  void keep_order_among_ranks() {
    std::map<const Traits*, int> latest_of_kind;
    for (int index = 0; index < std::ssize(list_.kernels); ++index) {
      const Kernel& kernel = list_.kernels[index];
      if (!kernel.involves_other_ranks()) continue;
      const auto [latest, is_first] = latest_of_kind.try_emplace(&kernel.traits(), index);
      if (!is_first) require(std::exchange(latest->second, index), index);
    }
  }

  void make_ready(int kernel) { ready_.emplace(urgency_of(kernel), kernel); }

  // Kernels that write less to the arena than they read from it go first, so that buffers die
  // early, and so do those on scalars, for which such kernels often wait. Otherwise the recorded
  // order holds.
  int urgency_of(int index) const {
    const Kernel& kernel = list_.kernels[index];
    if (kernel.traits().timing == Timing::early) return kAtOnce;
    if (kernel.traits().timing == Timing::late) return kLast;
    const bool on_scalars = kernel.is_elementwise() && element_count(kernel.after.dims) == 1;
    return on_scalars || arena_growth(index) < 0 ? kSoon : kInTurn;
  }

  int64_t arena_growth(int kernel) const {
    int64_t growth = 0;
    const auto arena_bytes = [&](const View& view) {
      const Buffer& buffer = list_.buffers[view.buffer];
      return buffer.kind == Buffer::Kind::arena ? buffer.bytes() : 0;
    };
    for_each_write(list_.kernels[kernel], [&](const View& view) { growth += arena_bytes(view); });
    for_each_read(list_.kernels[kernel], [&](const View& view) { growth -= arena_bytes(view); });
    for (const Assignment& assignment : direct_[kernel]) growth -= arena_bytes(assignment.value);
    return growth;
  }

  bool may_assign(int kernel, const Assignment& assignment) const {
    const bool reads_it = std::ranges::binary_search(readers_[assignment.variable], kernel);
    return fallible_ == 0 && unread_[assignment.variable] == (reads_it ? 1 : 0);
  }

  void finish(int kernel) {
    order_.push_back(kernel);
    std::set<int> read;
    for_each_read(list_.kernels[kernel], [&](const View& view) { read.insert(view.buffer); });
    for (const int buffer : read) {
      if (--unread_[buffer] <= 1 && parked_.erase(assigner_[buffer]) > 0) {
        make_ready(assigner_[buffer]);
      }
    }
    if (list_.kernels[kernel].can_fail() && --fallible_ == 0) {
      for (const int parked : std::exchange(parked_, {})) make_ready(parked);
    }
    for (const int follower : followers_[kernel]) {
      if (--awaited_[follower] == 0) make_ready(follower);
    }
  }

  void rewrite() {
    std::vector<int> renamed(list_.buffers.size());
    std::iota(renamed.begin(), renamed.end(), 0);
    for (const std::vector<Assignment>& assignments : direct_) {
      for (const auto& [variable, value] : assignments) renamed[value.buffer] = variable;
    }
    std::vector<Kernel> kernels;
    kernels.reserve(order_.size() + copied_.size());
    for (const int index : order_) {
      kernels.push_back(std::move(list_.kernels[index]));
      for_each_view(kernels.back(), [&](View& view) { view.buffer = renamed[view.buffer]; });
    }
    for (const auto& [variable, value] : copied_) {
      kernels.push_back(
          copy_kernel(value, View::contiguous(variable, value.dtype, value.dims), {}));
    }
    list_.kernels = std::move(kernels);
    list_.assignments.clear();
  }

  // Of the kernels that are ready, the one with the lowest urgency and number runs next.
  static constexpr int kAtOnce = 0;
  static constexpr int kSoon = 1;
  static constexpr int kInTurn = 2;
  static constexpr int kLast = 3;
  using Priority = std::pair<int, int>;

  KernelList& list_;
  const std::vector<std::vector<int>> readers_;
  // Per kernel.
  std::vector<std::vector<int>> followers_;
  std::vector<int> awaited_;
  std::vector<std::vector<Assignment>> direct_;
  // Per buffer.
  std::vector<int64_t> unread_;
  std::vector<int> assigner_;

  int64_t fallible_;
  std::priority_queue<Priority, std::vector<Priority>, std::greater<>> ready_;
  std::set<int> parked_;
  std::vector<int> order_;
  std::vector<Assignment> copied_;
};

}  // namespace

void schedule(KernelList& list) { Scheduler(list).run(); }

}  // namespace weft::detail
