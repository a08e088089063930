// The host in a GPU's place. It runs the generated kernels' own source over their real grids,
// queues work as a stream does, and throws std::logic_error where CUDA's documented rules are
// broken.
#pragma once

#include <weft/runtime/cuda/program.h>
#include <weft/runtime/device.h>

#include "cuda/stand_in/host_compiler.h"

namespace stand_in {

/// What all stand-ins of a test program share. One thread uses them at a time.
struct Lab {
  HostCompiler compiler;
  /// While set, kernels are announced to the compiler but nothing runs, and results mean nothing.
  bool only_collects = false;

  /// While set, each capture fails, as it does when other code waits for the device.
  bool spoils_captures = false;

  bool has_cudnn = true;
  bool has_epilogues = true;

  /// Called in each `synchronize`, which fails if it throws.
  std::function<void()> on_synchronize;

  int64_t allocations = 0;   ///< Of device memory and of pinned memory.
  int64_t pinned_bytes = 0;  ///< Those that are pinned now.
  int64_t waits = 0;
  int64_t launches = 0;
  int64_t captures = 0;
  int64_t replays = 0;
  int64_t nccl_calls = 0;
  std::vector<int64_t> bytes_of_launches;  ///< As each was expected to move.
  std::vector<weft::detail::cuda::GemmCall> gemms;
  std::vector<weft::detail::cuda::DnnCall> dnn_calls;  ///< Those that it has planned.
};

std::unique_ptr<weft::detail::Backend> backend(Lab& lab,
                                               const weft::detail::cuda::Limits& limits = {});
weft::Device device(Lab& lab, const weft::detail::cuda::Limits& limits = {});

}  // namespace stand_in
