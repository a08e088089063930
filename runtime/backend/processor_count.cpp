#include <weft/graph/memory.h>
#include <weft/runtime/backend/processor_count.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace weft::detail {
namespace {

namespace fs = std::filesystem;

// Version 2 has both numbers in one file, with "max" for no quota. Version 1 has -1 for none.
std::optional<int> quota_of_group(const fs::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>(ceil_div(quota, period), std::numeric_limits<int>::max());
}

int allowed_processors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

std::optional<int> cgroup_quota(const fs::path& root) {
  std::optional<int> tightest;
  const auto look_at = [&](const fs::path& folder) {
    const std::optional<int> quota = quota_of_group(folder);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  };
  // Each line is "number:controllers:path". Version 2 names no controllers.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool limits_time =
        controllers.empty() || ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!limits_time) continue;
    // A container may see its own group at the top, under the host's path.
    fs::path folder = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    look_at(folder);
    for (const fs::path& name : fs::path(path).relative_path()) look_at(folder /= name);
  }
  return tightest;
}

int available_processors() {
  static const std::optional<int> quota = cgroup_quota("/");
  const int allowed = allowed_processors();
  return std::min(allowed, quota.value_or(allowed));
}

}  // namespace weft::detail
