#pragma once

#include <weft/runtime/lower/split_loop.h>

namespace weft::detail {

/// Runs a split loop as a loop over blocks of at most `most_steps`, and then once for what is left.
StepOutputs<View> in_blocks(RequestSink& sink, const LoopCall& call, const SplitLoop& split,
                            int64_t most_steps);

/// The results of `call`, from those of consecutive stretches of its steps in the order of running.
StepOutputs<View> in_sequence(RequestSink& sink, const LoopCall& call,
                              const std::vector<StepOutputs<View>>& stretches);

}  // namespace weft::detail
