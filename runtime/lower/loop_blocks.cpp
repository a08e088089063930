#include <weft/graph/op_context.h>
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

// A loop that may stop early still goes through all its blocks, and the later ones take no step.
StepOutputs<View> whole_blocks(RequestSink& sink, const LoopCall& call, int64_t block_steps,
                               std::vector<View> carries, const BlockRun& run) {
  const int64_t blocks = call.loop.steps / block_steps;
  const LoopForm form{.pace = Pace::one_by_one, .reverse = call.loop.form.reverse};
  LoopWriter writer(sink, {.form = form, .steps = blocks}, call.source);
  for (View& carry : carries) carry = writer.carry(carry);
  const Block block(sink, &writer, call.loop.steps, block_steps);
  StepOutputs<View> results = writer.finish(run(block, carries));
  for (View& stack : results.stacked) {
    const Extents dims = with_rows(blocks * stack.dims[1], row_of(row_of(stack)).dims);
    stack = OpContext(sink, {.source = call.source}).reshape(stack, dims);
  }
  return results;
}

}  // namespace

Block::Block(RequestSink& around, LoopWriter* writer, int64_t loop_steps, int64_t block_steps)
    : around_(around),
      writer_(writer),
      block_steps_(block_steps),
      whole_blocks_(loop_steps / block_steps),
      left_over_(loop_steps % block_steps) {}

View Block::rows_of(const View& all) const {
  if (writer_ == nullptr) return all.slice(0, whole_blocks_ * block_steps_, left_over_);
  const View first = with_rows(block_steps_, all.strides[0], row_of(all));
  return writer_->slice(with_rows(whole_blocks_, block_steps_ * all.strides[0], first));
}

View Block::entry_of(const View& all) const {
  if (writer_ == nullptr) return row_of(all, whole_blocks_);
  return writer_->slice(all.slice(0, 0, whole_blocks_));
}

std::vector<View> Block::invariants_of(const LoopCall& call) const {
  std::vector<View> invariants = call.arguments.invariants;
  if (writer_ != nullptr) {
    for (View& invariant : invariants) invariant = writer_->invariant(invariant);
  }
  if (call.loop.form.ending == Ending::at_count) {
    const View numbers =
        OpContext(around_, {.source = call.source}).iota(whole_blocks_ + 1, DType::i64);
    const Expr remaining = Expr(invariants[0]) - Expr(entry_of(numbers)) * block_steps_;
    const Expr count = minimum(maximum(remaining, 0), steps());
    invariants[0] = OpContext(sink(), {.source = call.source}).map({}, count);
  }
  return invariants;
}

StepOutputs<View> in_blocks(RequestSink& sink, const LoopCall& call, int64_t most_steps,
                            const BlockRun& run) {
  const int64_t block_steps = evenly_dividing(call.loop.steps, most_steps);
  const std::vector<View>& carries = call.arguments.carries;
  const Block last(sink, nullptr, call.loop.steps, block_steps);
  if (last.steps() == 0) return whole_blocks(sink, call, block_steps, carries, run);
  if (call.loop.form.reverse) {
    const StepOutputs<View> rest = run(last, carries);
    return in_sequence(sink, call,
                       {rest, whole_blocks(sink, call, block_steps, rest.carries, run)});
  }
  const StepOutputs<View> most = whole_blocks(sink, call, block_steps, carries, run);
  return in_sequence(sink, call, {most, run(last, most.carries)});
}

StepOutputs<View> in_sequence(RequestSink& sink, const LoopCall& call,
                              const std::vector<StepOutputs<View>>& stretches) {
  OpContext context(sink, {.source = call.source});
  StepOutputs<View> results{.carries = stretches.back().carries};
  for (size_t index = 0; index < stretches[0].stacked.size(); ++index) {
    Extents dims = with_rows(0, row_of(stretches[0].stacked[index]).dims);
    for (const StepOutputs<View>& stretch : stretches) dims[0] += stretch.stacked[index].dims[0];
    const View stack = context.allocate(dims, stretches[0].stacked[index].dtype);
    int64_t taken = 0;
    for (const StepOutputs<View>& stretch : stretches) {
      const View& rows = stretch.stacked[index];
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
