#pragma once

#include <weft/graph/loop_writer.h>

#include <functional>

namespace weft::detail {

/// Consecutive rows of a loop: each of its whole blocks in turn, or the rows that are left after
/// the last. It turns views from around the loop into views of its own sink.
class Block {
 public:
  /// `writer` is that of the loop over the whole blocks, and null for what is left.
  Block(RequestSink& around, LoopWriter* writer, int64_t loop_steps, int64_t block_steps);

  RequestSink& sink() const { return writer_ != nullptr ? *writer_ : around_; }
  int64_t steps() const { return writer_ != nullptr ? block_steps_ : left_over_; }

  /// Its part of something with a row for each step.
  View rows_of(const View& all) const;
  /// Its row of something with a row for each block.
  View entry_of(const View& all) const;
  std::vector<View> invariants_of(const LoopCall& call) const;

 private:
  RequestSink& around_;
  LoopWriter* writer_;
  int64_t block_steps_;
  int64_t whole_blocks_;
  int64_t left_over_;
};

/// Gives the results of a block's steps. A stack may have any number of rows for each block.
using BlockRun = std::function<StepOutputs<View>(const Block&, const std::vector<View>& carries)>;

/// Runs `call` in blocks of at most `most_steps`. Loops of equal length get the same blocks.
StepOutputs<View> in_blocks(RequestSink& sink, const LoopCall& call, int64_t most_steps,
                            const BlockRun& run);

/// The results of `call`, from those of consecutive stretches of its steps in the order of running.
StepOutputs<View> in_sequence(RequestSink& sink, const LoopCall& call,
                              const std::vector<StepOutputs<View>>& stretches);

}  // namespace weft::detail
