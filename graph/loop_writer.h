#pragma once

#include <weft/graph/tape.h>

namespace weft::detail {

/// A request for a loop, with its views in groups.
struct LoopCall {
  request::Loop loop;
  StepInputs<View> arguments = {};
  Node source = {};

  static LoopCall of(const Request& request);
  void drop_unused_inputs();
  /// The types of its results.
  StepOutputs<ViewType> result_types() const;
  StepOutputs<View> submit_to(RequestSink& sink) const;
};

/// Writes one step of a loop to a tape, and then hands the loop to the sink around it.
class LoopWriter final : public RequestSink {
 public:
  /// `loop` is without a tape, inputs and outputs.
  LoopWriter(RequestSink& outer, const request::Loop& loop, Node source);

  // Each takes a view of the outer sink, and returns what a step sees of it.
  View carry(const View& first);
  View slice(const View& rows);
  View invariant(const View& value);
  StepInputs<View> inputs(const StepInputs<View>& arguments);

  std::vector<View> submit(const Request& request) override;
  void note_result(const View& view, const Node& source) override;
  std::vector<int64_t> evaluate(const View& sizes) override;

  /// Returns the loop's results, as views of the outer sink.
  StepOutputs<View> finish(StepOutputs<View> outputs);

 private:
  View add_buffer(const ViewType& type);
  bool is_writable(int buffer) const;
  void check_writes(const Tape::Entry& entry);

  RequestSink& outer_;
  LoopCall call_;
  Tape tape_;
  // Of the op that made the latest request.
  Node source_;
  int first_own_buffer_ = 0;
  std::vector<int> writable_;
};

}  // namespace weft::detail
