#include <weft/graph/format.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/loop_blocks.h>
#include <weft/runtime/lower/loop_kernel.h>
#include <weft/runtime/lower/loops.h>
#include <weft/runtime/lower/split_loop.h>

#include <algorithm>

namespace weft::detail {
namespace {

// What passes between the parts of a block of steps should still be in the cache when it is read.
constexpr int64_t kCachedBlockBytes = 1 << 20;
constexpr int64_t kMostUnrolledSteps = 10000;

StepOutputs<View> without_steps(Recorder& recorder, const LoopCall& call) {
  StepOutputs<View> results{.carries = call.arguments.carries};
  const StepOutputs<ViewType> types = call.result_types();
  for (const auto& [dims, dtype] : types.stacked)
    results.stacked.push_back(recorder.map(dims, Expr(0, dtype)));
  for (const auto& [dims, dtype] : types.summed)
    results.summed.push_back(recorder.map(dims, Expr(0, dtype)));
  return results;
}

// Ranks meet between the kernels of a step's own list, so an exchange cannot lie inside a kernel.
StepOutputs<View> unrolled(Recorder& recorder, const LoopCall& call) {
  const request::Loop& loop = call.loop;
  if (loop.steps > kMostUnrolledSteps) {
    fail("a loop with a collective is unrolled, so it takes at most {} steps, not {}",
         kMostUnrolledSteps, loop.steps);
  }
  const Entries entries = entries_of(loop);
  StepInputs<View> arguments = call.arguments;
  std::vector<StepOutputs<View>> each;
  for (int64_t taken = 0; taken < loop.steps; ++taken) {
    Replay step(*loop.tape, recorder);
    step.bind(loop.inputs.all(), arguments.all());
    for (size_t index = 0; index < arguments.slices.size(); ++index) {
      const int64_t row = loop.form.reverse ? loop.steps - 1 - taken : taken;
      step.bind(loop.inputs.slices[index], row_of(arguments.slices[index], row));
    }
    step.run(entries);
    each.push_back(loop.outputs.grouped(step.resolve(loop.outputs.all())));
    for (View& row : each.back().stacked) row = with_rows(1, 0, row);
    arguments.carries = each.back().carries;
  }
  return in_sequence(recorder, call, each);
}

// Of a loop that is split. A block may take as much as the weights do, since a product for fewer
// steps would spend its time on reading and writing those.
int64_t steps_in_a_block(const LoopCall& call, const SplitLoop& split, int64_t most_bytes) {
  const Tape& tape = *call.loop.tape;
  if (call.loop.form.pace == Pace::in_turn) {
    int64_t shared = kCachedBlockBytes;
    for (const int buffer : call.loop.inputs.invariants)
      shared = std::min(most_bytes, shared + tape.bytes_of(buffer));
    most_bytes = std::min(most_bytes, 2 * shared);
  }
  const int64_t step_bytes = split.crossing_bytes() + split.largest_bytes();
  return step_bytes == 0 ? call.loop.steps : most_bytes / step_bytes;
}

}  // namespace

StepOutputs<View> record_loop(Recorder& recorder, const LoopCall& call) {
  const request::Loop& loop = call.loop;
  if (loop.steps == 0) return without_steps(recorder, call);
  const bool exchanges = holds<request::Collective>({loop});
  if (exchanges && loop.form.pace != Pace::all_at_once) return unrolled(recorder, call);
  if (recorder.options().checkpoints_loops && recorder.checkpoints().serve(call))
    return recorder.checkpoints().record(recorder, call);
  if (loop.form.ending != Ending::after_all_steps || loop.form.pace == Pace::one_by_one)
    return record_loop_kernel(recorder, call);

  const SplitLoop split(call);
  const int64_t block_steps = steps_in_a_block(call, split, recorder.options().most_batched_bytes);
  if (exchanges || block_steps >= loop.steps)
    return split.submit_to(recorder, call.arguments, loop.steps);
  if (block_steps <= 1) return record_loop_kernel(recorder, call);
  return in_blocks(recorder, call, block_steps, [&](const Block& block, const auto& carries) {
    StepInputs<View> arguments{.carries = carries, .invariants = block.invariants_of(call)};
    for (const View& rows : call.arguments.slices) arguments.slices.push_back(block.rows_of(rows));
    return split.submit_to(block.sink(), arguments, block.steps());
  });
}

}  // namespace weft::detail
