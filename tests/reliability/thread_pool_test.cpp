#include <weft/runtime/backend/thread_pool.h>

#include <gmock/gmock.h>

#include <array>
#include <chrono>

namespace weft::detail {
namespace {

TEST(ThreadPool, HandsOutEachItemOnceInJobsOfAnySize) {
  for (const int threads : {2, 3, 7}) {
    ThreadPool pool(threads);
    for (int64_t count = 0; count < 300; ++count) {
      std::vector<int> visits(count);
      const int64_t work = ThreadPool::kWorthForking << (count % 9);
      pool.parallel_for(count, work, [&](int64_t item, int64_t end, int /*thread*/) {
        for (; item < end; ++item) ++visits[item];
      });
      EXPECT_THAT(visits, testing::Each(1)) << threads << " threads";
    }
  }
}

TEST(ThreadPool, WakesAWorkerThatHasGoneToSleep) {
  ThreadPool pool(2);
  for (int job = 0; job < 3; ++job) {
    // Each item waits for the other, so one thread cannot do both.
    std::array<std::atomic<int>, 2> items_of_thread{};
    pool.parallel_for(2, ThreadPool::kWorthForking,
                      [&](int64_t /*item*/, int64_t /*end*/, int thread) {
                        ++items_of_thread[thread];
                        while (items_of_thread[1 - thread] == 0) std::this_thread::yield();
                      });
    EXPECT_EQ(items_of_thread[1], 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace
}  // namespace weft::detail
