#pragma once

#include <filesystem>
#include <optional>

namespace weft::detail {

/// How many processors this process can keep busy: those that it may run on, within its CPU quota.
int available_processors();

/// For the option `threads`, in which 0 stands for all.
inline int threads_to_use(int threads) { return threads > 0 ? threads : available_processors(); }

/// The tightest CPU quota of this process's cgroup and those above it, rounded up to whole
/// processors. `root` holds `proc/` and `sys/`.
std::optional<int> cgroup_quota(const std::filesystem::path& root);

}  // namespace weft::detail
