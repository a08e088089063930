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
  epoch_ += 2;
  epoch_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(const Job& job) {
  // Another function of the same executor has the workers.
  if (in_use_.exchange(true, std::memory_order_acquire)) return job.call(job.body, 0, job.count, 0);
  if (workers_.empty()) start_workers();

  job_ = job;
  const int64_t ranges = std::min(size() * kRangesPerThread, job.work * 2 / kWorthForking);
  grain_ = ceil_div(job.count, ranges);
  for (int thread = 0; thread < size(); ++thread) {
    shares_[thread].next.store(job.count * thread / size(), std::memory_order_relaxed);
    shares_[thread].end = job.count * (thread + 1) / size();
  }
  ++epoch_;
  epoch_.notify_all();
  work_on_job(0);
  // A worker that wakes after this finds the job closed, so a sleeper never delays the step.
  ++epoch_;
  for (int spin = 0; helpers_ != 0; spin = (spin + 1) % kSpinsPerYield) {
    relax(spin);
    if (spin == kSpinsPerYield - 1 && has_lost_its_workers()) helpers_ = 0;
  }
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
  for (uint32_t seen = 0; !stopping_;) {
    for (int spin = 0; spin < kSpinsBeforeSleep && epoch_ == seen; ++spin) relax(spin);
    epoch_.wait(seen);
    seen = epoch_;
    if (seen % 2 == 0) continue;
    ++helpers_;
    if (epoch_ == seen) work_on_job(thread);
    --helpers_;
  }
}

void ThreadPool::work_on_job(int thread) {
  for (int offset = 0; offset < size(); ++offset) {
    Share& share = shares_[(thread + offset) % size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t begin = share.next.fetch_add(grain_, std::memory_order_relaxed);
      if (begin >= share.end) break;
      job_.call(job_.body, begin, std::min(begin + grain_, share.end), thread);
    }
  }
}

}  // namespace weft::detail
