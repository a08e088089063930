#pragma once

#include <weft/runtime/lower/loop_blocks.h>

#include <map>

namespace weft::detail {

class Recorder;

/// Saves the memory of the histories that loops keep for their derivatives. A loop of n steps runs
/// in blocks of about sqrt(n), and keeps its carries at the start of each. A loop that reads its
/// histories runs in the same blocks, and first repeats each. That leaves the whole histories
/// without a reader, so `prune` drops them.
class LoopCheckpoints {
 public:
  /// Whether `call` keeps or reads histories that can be made again.
  bool serve(const LoopCall& call) const;
  StepOutputs<View> record(Recorder& recorder, const LoopCall& call);

 private:
  struct Checkpointed {
    LoopCall call;
    std::vector<View> checkpoints;  // For each carry, with a row for each block.
  };

  struct History {
    View view;
    size_t loop;
    size_t stack;
  };

  /// For each loop that a block has repeated, its stacks.
  using Repeated = std::map<size_t, std::vector<View>>;

  const History* find(const View& rows) const;
  LoopCall within(const Block& block, const LoopCall& call, std::vector<View> carries,
                  Repeated& repeated) const;
  View rows_within(const Block& block, const View& rows, Repeated& repeated) const;

  std::vector<Checkpointed> loops_;
  std::multimap<int, History> histories_;  // By buffer.
};

}  // namespace weft::detail
