#pragma once

#include <weft/graph/memory.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace weft::detail {

/// Fork and join. Each thread starts on its own share of the items, which keeps the same data in
/// the same cache from step to step, and then helps the others. Idle workers spin, then sleep.
class ThreadPool {
 public:
  /// `threads` counts the caller. Workers start when first needed.
  explicit ThreadPool(int threads) : shares_(threads) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(shares_.size()); }

  /// Calls `body(begin, end, thread)`, which must not throw, on ranges that cover `[0, count)`.
  /// `work` is the cost of all items, in simple operations on one element.
  template <class Body>
  void parallel_for(int64_t count, int64_t work, const Body& body) {
    if (count <= 1 || work < kWorthForking || size() == 1) return body(int64_t{0}, count, 0);
    run({count, work, &body, [](const void* erased, int64_t begin, int64_t end, int thread) {
           (*static_cast<const Body*>(erased))(begin, end, thread);
         }});
  }

  static constexpr int64_t kWorthForking = 1 << 16;

 private:
  struct Job {
    int64_t count;
    int64_t work;
    const void* body;
    void (*call)(const void* body, int64_t begin, int64_t end, int thread);
  };

  // A job gives each share the same number of ranges. Counts run on from job to job, so nothing is
  // reset, and few cache lines change cores.
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> taken = 0;     // Of its ranges, by any thread.
    std::atomic<int64_t> finished = 0;  // By its thread, of any share's ranges.
  };

  void run(const Job& job);
  bool has_lost_its_workers() const;
  void start_workers();
  void serve(int thread);
  void take_ranges(int thread, int64_t posted);
  void run_range(int share, int64_t range, int thread) const;
  int64_t finished_ranges() const;

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  int process_ = 0;  // The one that started them.
  alignas(kAlignment) std::atomic<bool> in_use_ = false;

  alignas(kAlignment) std::atomic<int64_t> posted_ = 0;  // The ranges of each share so far.
  std::atomic<bool> stopping_ = false;
  // These hold still for a thread that has taken a range, until it has counted that as finished.
  Job job_ = {};
  int64_t first_range_ = 0;
  int64_t grain_ = 1;
};

}  // namespace weft::detail
