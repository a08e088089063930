// Learning rates that follow the number of steps taken, which is 0 in the first step. That number
// is part of the optimizer's state, so a restored run goes on where it stopped.
#pragma once

#include <weft/nn/optimizer.h>

namespace weft::schedule {

Schedule constant(double rate, SourceLocation location = SourceLocation::here());

/// `rate`, multiplied by `gamma` after every `step_size` steps, as PyTorch's StepLR.
Schedule step(double rate, int64_t step_size, double gamma = 0.1,
              SourceLocation location = SourceLocation::here());

/// `rate`, multiplied by `gamma` after each step, as PyTorch's ExponentialLR.
Schedule exponential(double rate, double gamma, SourceLocation location = SourceLocation::here());

struct WarmupCosineOptions {
  double initial_rate = 0;
  double final_rate = 0;
};

/// A straight line from the initial rate to `peak_rate` at `warmup_steps`, then half a cosine to
/// the final rate at `total_steps`, where it stays.
Schedule warmup_cosine(double peak_rate, int64_t warmup_steps, int64_t total_steps,
                       const WarmupCosineOptions& options = {},
                       SourceLocation location = SourceLocation::here());

}  // namespace weft::schedule
