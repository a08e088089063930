#pragma once

#include <weft/graph/origin.h>

#include <cstdint>
#include <string>
#include <vector>

namespace weft {

struct KernelProfile {
  std::string work;    ///< Its kind and shape, as in "product (128, 256) over 784, 2 ops".
  std::string op;      ///< The op that issued it; the ops fused into it are not listed.
  Origin origin = {};  ///< The user's call that made that op.
  double seconds = 0;  ///< The median over the runs.
  int64_t flops = 0;   ///< A multiply-add counts two, and any other scalar function one.
  int64_t bytes = 0;   ///< Read and written, each element once.
  /// The pieces of its work that CPU threads share out. It is 0 on other devices, and for a kernel
  /// that ran, and was timed, as part of the one before it.
  int64_t tasks = 0;
};

/// Where a step's time goes.
struct Profile {
  std::vector<KernelProfile> kernels;  ///< In the order in which they run.

  double seconds() const;
  /// One line for each kernel, the slowest first, with its share, GFLOP/s, GB/s and source line.
  std::string table() const;
  /// JSON for Perfetto and chrome://tracing.
  std::string chrome_trace() const;
};

}  // namespace weft
