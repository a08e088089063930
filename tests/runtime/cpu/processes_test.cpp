#include <weft/runtime/backend/processor_count.h>

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "support/helpers.h"

namespace weft {
namespace {

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    root.write(name, text);
  }
  return detail::cgroup_quota(root / "");
}

TEST(CpuQuota, IsTheTightestOnTheWayToTheProcessRoundedUp) {
  const std::string groups = "proc/self/cgroup";
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({{groups, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with({{groups, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "5000 100000\n"}}), 1);
  EXPECT_EQ(quota_with({{groups, "0::/pod/job\n"},
                        {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                        {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n"}}),
            3);
}

TEST(CpuQuota, IsReadFromVersionOneToo) {
  const auto with_quota = [](const std::string& quota) {
    return quota_with({{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(with_quota("200000\n"), 2);
  EXPECT_EQ(with_quota("-1\n"), std::nullopt);
}

// With enough work for its workers to start.
Function threaded_sum() {
  const Node ones = variable("ones", Tensor::full({1 << 20}, 1));
  Function sum = Executor({.threads = 3}).compile({}, {reduce_sum(ones)});
  sum();
  return sum;
}

// A worker that is still starting may hold a lock of AddressSanitizer's allocator, which a child of
// fork would never get.
void wait_until_other_threads_sleep() {
  const std::string own = std::to_string(gettid());
  const auto is_running = [&](const std::filesystem::directory_entry& task) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    return task.path().filename() != own && status.find(") S ") == std::string::npos;
  };
  using Tasks = std::filesystem::directory_iterator;
  while (std::any_of(Tasks("/proc/self/task"), Tasks(), is_running)) {
    std::this_thread::yield();
  }
}

TEST(AChildOfFork, MayUseAndDestroyTheExecutorThatItInherited) {
  Function inherited = threaded_sum();
  const auto is_right = [](const Function& sum) { return sum()[0].item<int>() == 1 << 20; };
  wait_until_other_threads_sleep();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // A hang becomes a failure.
    bool all_right = true;
    {
      const Function own = threaded_sum();
      all_right = is_right(inherited);
      inherited = {};
      all_right = all_right && is_right(own);
    }
    _exit(all_right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(is_right(inherited));
}

}  // namespace
}  // namespace weft
