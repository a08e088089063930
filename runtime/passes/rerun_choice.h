// What one round of `recompute` drops, and which kernels run again for it.
#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

struct Rerun {
  int kernel;
  int before;  ///< The kernel that it goes in front of.
};

struct RerunChoice {
  int peak = 0;               ///< The kernel in which the most bytes are alive.
  std::vector<int> remade;    ///< The buffers that are made again after the peak.
  std::vector<Rerun> reruns;  ///< In the order in which they run.
};

/// Tries to bring the highest peak of a scheduled list down to `target` live bytes.
RerunChoice choose_reruns(const KernelList& list, int64_t target);

/// Per buffer, the first kernel that writes it, or the number of kernels if none does.
std::vector<int> first_writers(const KernelList& list);

/// Whether the step writes a variable between a kernel's read of it and the same read of a rerun.
inline bool misses_old_value(const Rerun& rerun, int first_writer) {
  return rerun.kernel <= first_writer && first_writer < rerun.before;
}

}  // namespace weft::detail
