#pragma once

#include <weft/graph/loop_writer.h>
#include <weft/runtime/lower/recorder.h>

namespace weft::detail {

/// Records a loop in the way that suits it: as one kernel, split into parts, or unrolled.
StepOutputs<View> record_loop(Recorder& recorder, const LoopCall& call);

}  // namespace weft::detail
