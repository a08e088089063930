#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/loop_blocks.h>

namespace weft::detail {
namespace {

// Blocks that divide the steps save a second copy of the body, and joining the stacks.
int64_t evenly_dividing(int64_t steps, int64_t most) {
  for (int64_t block_steps = most; block_steps > most / 2; --block_steps) {
    if (steps % block_steps == 0) return block_steps;
  }
  return most;
}

StepOutputs<View> whole_blocks(RequestSink& sink, const LoopCall& call, const SplitLoop& split,
                               StepInputs<View> arguments, int64_t blocks, int64_t block_steps) {
  for (View& rows : arguments.slices) {
    const View block = with_rows(block_steps, rows.strides[0], row_of(rows));
    rows = with_rows(blocks, block_steps * rows.strides[0], block);
  }
  request::Loop over_blocks = call.loop;
  over_blocks.form.pace = Pace::one_by_one;
  over_blocks.steps = blocks;
  LoopWriter writer(sink, over_blocks, call.source);
  StepOutputs<View> results =
      writer.finish(split.submit_to(writer, writer.inputs(arguments), block_steps));
  for (View& stack : results.stacked) {
    const Extents dims = with_rows(blocks * block_steps, row_of(row_of(stack)).dims);
    stack = OpContext(sink, {.source = call.source}).reshape(stack, dims);
  }
  return results;
}

}  // namespace

StepOutputs<View> in_blocks(RequestSink& sink, const LoopCall& call, const SplitLoop& split,
                            int64_t most_steps) {
  const int64_t steps = call.loop.steps;
  const int64_t block_steps = evenly_dividing(steps, most_steps);
  const int64_t left_over = steps % block_steps;
  const auto stretch = [&](int64_t taken, int64_t count, const std::vector<View>& carries) {
    StepInputs<View> arguments = call.arguments;
    arguments.carries = carries;
    const int64_t first = call.loop.form.reverse ? steps - taken - count : taken;
    for (View& rows : arguments.slices) rows = rows.slice(0, first, count);
    return arguments;
  };
  StepOutputs<View> most =
      whole_blocks(sink, call, split, stretch(0, steps - left_over, call.arguments.carries),
                   steps / block_steps, block_steps);
  if (left_over == 0) return most;
  const StepOutputs<View> rest =
      split.submit_to(sink, stretch(steps - left_over, left_over, most.carries), left_over);
  return in_sequence(sink, call, {most, rest});
}

StepOutputs<View> in_sequence(RequestSink& sink, const LoopCall& call,
                              const std::vector<StepOutputs<View>>& stretches) {
  OpContext context(sink, {.source = call.source});
  StepOutputs<View> results{.carries = stretches.back().carries};
  for (const auto& [dims, dtype] : call.result_types().stacked) {
    const View stack = context.allocate(dims, dtype);
    int64_t taken = 0;
    for (const StepOutputs<View>& stretch : stretches) {
      const View& rows = stretch.stacked[results.stacked.size()];
      const int64_t count = rows.dims[0];
      const int64_t first = call.loop.form.reverse ? dims[0] - taken - count : taken;
      context.store(stack.slice(0, first, count), rows, Write::replace);
      taken += count;
    }
    results.stacked.push_back(stack);
  }
  results.summed = stretches[0].summed;
  for (size_t next = 1; next < stretches.size(); ++next) {
    for (size_t index = 0; index < results.summed.size(); ++index) {
      View& sum = results.summed[index];
      sum = context.map(sum.dims, Expr(sum) + stretches[next].summed[index]);
    }
  }
  return results;
}

}  // namespace weft::detail
