#include <weft/runtime/backend/float_mode.h>
#include <weft/runtime/backend/thread_pool.h>

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <system_error>

namespace weft::detail {
namespace {

// A few hundred microseconds: longer than the gaps within a step, and than most between two.
constexpr int kSpinsBeforeSleep = 1 << 14;
constexpr int kSpinsPerYield = 1 << 9;
constexpr int64_t kRangesPerThread = 16;

// Yields now and then, in case the awaited thread needs this processor.
void relax(int spin) {
  if (spin % kSpinsPerYield == kSpinsPerYield - 1) std::this_thread::yield();
#if defined(__SSE2__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

ThreadPool::~ThreadPool() {
  if (has_lost_its_workers()) {
    // Their handles may stand for new threads by now, so they are neither joined nor detached.
    for (std::thread& worker : workers_) std::construct_at(&worker);
    return;
  }
  stopping_ = true;
  ++posted_;
  posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(const Job& job) {
  // Another function of the same executor has the workers.
  if (in_use_.exchange(true, std::memory_order_acquire)) return job.call(job.body, 0, job.count, 0);
  if (workers_.empty()) start_workers();

  job_ = job;
  const int64_t ranges = std::min(size() * kRangesPerThread, job.work * 2 / kWorthForking);
  grain_ = ceil_div(job.count, ranges);
  first_range_ = posted_.load(std::memory_order_relaxed);
  const int64_t posted = first_range_ + ceil_div(ceil_div(job.count, size()), grain_);
  posted_ = posted;
  posted_.notify_all();
  // It takes whatever no worker has, so a sleeper never delays the step.
  take_ranges(0, posted);
  for (int spin = 0; finished_ranges() < posted * size(); spin = (spin + 1) % kSpinsPerYield)
    relax(spin);
  in_use_.store(false, std::memory_order_release);
}

// A child of fork has none of its parent's threads, and the caller does all the work there.
bool ThreadPool::has_lost_its_workers() const { return !workers_.empty() && getpid() != process_; }

void ThreadPool::start_workers() {
  process_ = getpid();
  try {
    for (int thread = 1; thread < size(); ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::system_error&) {
    // The threads that did start take over the shares of those that the system refused.
  }
}

void ThreadPool::serve(int thread) {
  const FloatMode mode;
  for (int64_t seen = 0;;) {
    for (int spin = 0; posted_ == seen; ++spin) {
      spin < kSpinsBeforeSleep ? relax(spin) : posted_.wait(seen);
    }
    seen = posted_;
    if (stopping_) return;
    take_ranges(thread, seen);
  }
}

void ThreadPool::take_ranges(int thread, int64_t posted) {
  std::atomic<int64_t>& finished = shares_[thread].finished;
  for (int offset = 0; offset < size(); ++offset) {
    const int share = (thread + offset) % size();
    std::atomic<int64_t>& taken = shares_[share].taken;
    for (int64_t range = taken.load(std::memory_order_relaxed); range < posted;) {
      if (!taken.compare_exchange_weak(range, range + 1, std::memory_order_relaxed)) continue;
      run_range(share, range++ - first_range_, thread);
      finished.store(finished.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
  }
}

void ThreadPool::run_range(int share, int64_t range, int thread) const {
  const int64_t begin = job_.count * share / size() + range * grain_;
  const int64_t end = std::min(begin + grain_, job_.count * (share + 1) / size());
  if (begin < end) job_.call(job_.body, begin, end, thread);
}

int64_t ThreadPool::finished_ranges() const {
  int64_t ranges = 0;
  for (const Share& share : shares_) ranges += share.finished.load(std::memory_order_acquire);
  return ranges;
}

}  // namespace weft::detail
