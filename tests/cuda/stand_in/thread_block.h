#pragma once

#include <cstdint>

namespace stand_in {

/// What a compiled kernel sees of the thread that runs it.
struct Machine {
  unsigned thread;
  unsigned block;
  void (*barrier)();
  unsigned (*exchange)(unsigned value, int lane_mask);
};

struct HostKernel {
  void (*call)(const int64_t* arguments);
  Machine* machine;
  int64_t argument_count;
  bool cooperates;  ///< Whether its threads ever wait for each other.
};

/// Runs every thread of every block. Each warp goes as far ahead as barriers allow, and the order
/// changes from launch to launch, so a missing barrier or a race between blocks gives wrong values.
/// Throws if the threads of a warp or a block do not all reach the same wait.
void run_grid(const HostKernel& kernel, int64_t blocks, const int64_t* arguments, bool backwards);

}  // namespace stand_in
