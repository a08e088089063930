#pragma once

#include <weft/graph/loop_writer.h>
#include <weft/runtime/lower/recorder.h>

namespace weft::detail {

/// Records a loop of at least one step as a kernel with a list of its own. What is the same in
/// every step goes before that kernel.
StepOutputs<View> record_loop_kernel(Recorder& recorder, const LoopCall& call);

}  // namespace weft::detail
