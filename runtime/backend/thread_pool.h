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
    if (count == 1 || work < kWorthForking || size() == 1) return body(int64_t{0}, count, 0);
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

  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void run(const Job& job);
  bool has_lost_its_workers() const;
  void start_workers();
  void serve(int thread);
  void work_on_job(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  int process_ = 0;  // The one that started them.
  std::atomic<bool> in_use_ = false;

  alignas(kAlignment) std::atomic<uint32_t> epoch_ = 0;  // Odd while a job is open.
  std::atomic<bool> stopping_ = false;
  Job job_ = {};
  int64_t grain_ = 1;
  alignas(kAlignment) std::atomic<int> helpers_ = 0;
};

}  // namespace weft::detail
