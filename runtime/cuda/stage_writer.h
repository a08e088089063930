#pragma once

#include <weft/runtime/cuda/kernel_writer.h>

namespace weft::detail::cuda {

/// The neighbours along one axis that a thread takes at once.
struct Lanes {
  int axis = 0;
  int64_t count = 1;
};

struct LaneLimits {
  int64_t most = 8;            ///< More would take too many registers.
  bool allows_a_rest = false;  ///< Or else they must divide the axis.
};

/// As many as make 16 bytes of the widest view, if some view gains by it.
Lanes lanes_for(const std::vector<View*>& views, int axis, const Program& program,
                const LaneLimits& limits);

/// Code that stands inside the loop over the lanes, whose variable is `lane`.
struct StageHooks {
  std::string core = {};  ///< The value of the core.
  /// Given the name of each of the stage's values.
  std::function<void(const std::vector<std::string>& values)> consume = {};
  std::map<size_t, std::string> loaded = {};  ///< The values of loads that were made already.
};

/// Writes the stage's code for the lanes that start at `at`. It has no add-to stores.
void write_stage(KernelWriter& out, const Stage& stage, const Coordinates& at, const Lanes& lanes,
                 const StageHooks& hooks = {});

}  // namespace weft::detail::cuda
