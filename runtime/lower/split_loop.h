#pragma once

#include <weft/graph/loop_writer.h>
#include <weft/runtime/lower/batching.h>
#include <weft/runtime/lower/sum_terms.h>

namespace weft::detail {

/// A loop with a known number of steps, as three parts. What needs no carry is done ahead, for all
/// steps at once, like the input projection of an LSTM. What no carry needs is done behind, like
/// the gradients of its weights. Only the rest stays inside the loop, and for a vmap that is
/// nothing.
class SplitLoop {
 public:
  /// `call` must outlive it.
  explicit SplitLoop(const LoopCall& call);

  /// What each step adds to the values that pass between the parts, and to the largest within one.
  int64_t crossing_bytes() const;
  int64_t largest_bytes() const;

  /// Runs so many steps of the loop on these arguments.
  StepOutputs<View> submit_to(RequestSink& sink, const StepInputs<View>& arguments,
                              int64_t steps) const;

 private:
  bool must_stay_inside(const Tape::Entry& entry) const;
  void find_terms(const Entries& entries);
  void share_out(const Entries& entries, std::vector<View> needed_inside);
  StepOutputs<View> run_inside(RequestSink& sink, Batching& outside,
                               const std::vector<View>& first_carries, int64_t steps) const;

  const LoopCall& call_;
  const Tape& tape_;
  BufferSet varies_;
  std::vector<std::vector<SumTerm>> terms_;  // For each sum.
  std::vector<View> scattered_;              // The terms that are summed inside.
  std::vector<View> needed_behind_;
  Entries ahead_;
  Entries inside_;
  Entries behind_;
  std::vector<int> entering_;  // Buffers that the inside reads, but for its carries.
  std::vector<int> leaving_;   // Those that it stacks.
};

}  // namespace weft::detail
