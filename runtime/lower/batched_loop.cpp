// Where rows stop at different steps, the loop goes on until the last has stopped. A row that has
// stopped borrows the inputs of one that has not, and drops the results. So it can neither fail the
// step nor make a NaN, whatever its own values would have led to.
#include <weft/graph/loop_writer.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/batched_loop.h>
#include <weft/runtime/lower/batching.h>

namespace weft::detail {
namespace {

// A vector with an entry for each row, stretched over the other axes of `dims`.
View along_rows(const View& vector, const Extents& dims) {
  Extents column(dims.size(), 1);
  column[0] = dims[0];
  return vector.reshape(column)->broadcast_to(dims);
}

class BatchedLoop {
 public:
  BatchedLoop(RequestSink& sink, const Request& request, const std::vector<MaybeRows>& arguments,
              int64_t rows)
      : loop_(std::get<request::Loop>(request.kind)),
        arguments_(loop_.inputs.grouped(arguments)),
        entries_(entries_of(loop_)),
        rows_(rows),
        outside_(sink, {.source = request.source}),
        writer_(sink, loop_, request.source),
        inside_(writer_, {.source = request.source}),
        step_(*loop_.tape, writer_, rows) {
    find_carries_with_rows();
  }

  std::vector<MaybeRows> run() {
    if (stops_by_row_) begin_masking();
    bind_inputs();
    step_.run_for_all_rows(entries_);
    return finish();
  }

 private:
  bool ending_has_rows() const {
    switch (loop_.form.ending) {
      case Ending::at_count: return arguments_.invariants[0].has_rows;
      case Ending::when_flag_falls: return arguments_.carries[0].has_rows;
      case Ending::after_all_steps: break;
    }
    return false;
  }

  // A carry needs rows from the start if any step can give it some.
  void find_carries_with_rows() {
    const std::vector<int> buffers = loop_.inputs.all();
    for (bool has_changed = true; has_changed;) {
      BufferSet differs(loop_.tape->buffers.size());
      const std::vector<MaybeRows> arguments = arguments_.all();
      for (size_t index = 0; index < buffers.size(); ++index)
        differs[buffers[index]] = arguments[index].has_rows;
      spread(entries_, differs);
      stops_by_row_ = ending_has_rows();
      has_changed = false;
      for (size_t index = 0; index < arguments_.carries.size(); ++index) {
        MaybeRows& carry = arguments_.carries[index];
        if (carry.has_rows || !(stops_by_row_ || differs[loop_.outputs.carries[index].buffer]))
          continue;
        carry = {with_rows(rows_, 0, carry.view), true};
        has_changed = true;
      }
    }
  }

  View over_rows(OpContext& context, Reducer reducer, const Expr& value) const {
    return *context.reduce(reducer, {rows_}, value, {true}).reshape({});
  }

  // Adds a first carry that drives the whole loop: whether any row goes on, or the step's number.
  void begin_masking() {
    if (loop_.form.ending == Ending::when_flag_falls) {
      writer_.carry(over_rows(outside_, Reducer::max, arguments_.carries[0].view));
      return;
    }
    const View& counts = arguments_.invariants[0].view;
    const View most = over_rows(outside_, Reducer::max, counts);
    writer_.invariant(most);
    const Expr first = loop_.form.reverse ? Expr(most) - 1 : Expr(0, DType::i64);
    step_number_ = writer_.carry(outside_.map({}, first));
  }

  void bind_inputs() {
    StepInputs<View> outer;
    for (const MaybeRows& carry : arguments_.carries) outer.carries.push_back(carry.view);
    for (const auto& [view, has_rows] : arguments_.slices)
      outer.slices.push_back(has_rows ? view.move_axis(1, 0) : view);
    for (const MaybeRows& value : arguments_.invariants) outer.invariants.push_back(value.view);
    seen_ = writer_.inputs(outer);

    const View lenders = stops_by_row_ ? choose_lenders() : View();
    const std::vector<int> buffers = loop_.inputs.all();
    const std::vector<View> views = seen_.all();
    const std::vector<MaybeRows> arguments = arguments_.all();
    for (size_t index = 0; index < buffers.size(); ++index) {
      View view = views[index];
      if (!arguments[index].has_rows) {
        step_.bind(buffers[index], view);
        continue;
      }
      if (stops_by_row_) view = inside_.gather(view, along_rows(lenders, view.dims), 0);
      step_.bind_rows(buffers[index], view);
    }
  }

  // For each row, the one whose inputs it computes on.
  View choose_lenders() {
    is_active_ = loop_.form.ending == Ending::when_flag_falls
                     ? seen_.carries[0]
                     : inside_.map({rows_}, Expr(step_number_) < seen_.invariants[0]);
    const Expr row = inside_.iota(rows_, DType::i64);
    const View first_active = over_rows(inside_, Reducer::min, where(is_active_, row, rows_ - 1));
    return inside_.map({rows_}, where(is_active_, row, first_active));
  }

  View if_active(const View& rows, const Expr& otherwise) {
    const Expr chosen = where(along_rows(is_active_, rows.dims), rows, otherwise);
    return inside_.map(rows.dims, chosen.cast(rows.dtype));
  }

  std::vector<MaybeRows> finish() {
    StepOutputs<View> outputs;
    std::vector<bool> have_rows;
    const auto add = [&](std::vector<View>& group, const View& taped, bool needs_rows) {
      group.push_back(needs_rows ? step_.rows_of(taped) : step_.resolve(taped));
      have_rows.push_back(needs_rows || step_.has_rows(taped.buffer));
    };
    for (size_t index = 0; index < arguments_.carries.size(); ++index) {
      add(outputs.carries, loop_.outputs.carries[index], arguments_.carries[index].has_rows);
      if (stops_by_row_)
        outputs.carries.back() = if_active(outputs.carries.back(), seen_.carries[index]);
    }
    for (const View& taped : loop_.outputs.stacked) add(outputs.stacked, taped, false);
    for (const View& taped : loop_.outputs.summed) {
      add(outputs.summed, taped, stops_by_row_);
      if (stops_by_row_) outputs.summed.back() = if_active(outputs.summed.back(), 0);
    }
    if (stops_by_row_) outputs.carries.insert(outputs.carries.begin(), next_driver(outputs));

    StepOutputs<View> results = writer_.finish(std::move(outputs));
    if (stops_by_row_) results.carries.erase(results.carries.begin());
    for (size_t index = 0; index < results.stacked.size(); ++index) {
      View& stack = results.stacked[index];
      if (have_rows[results.carries.size() + index]) stack = stack.move_axis(1, 0);
    }
    std::vector<MaybeRows> all;
    for (View& view : results.all()) all.push_back({std::move(view), have_rows[all.size()]});
    return all;
  }

  View next_driver(const StepOutputs<View>& outputs) {
    if (loop_.form.ending == Ending::when_flag_falls)
      return over_rows(inside_, Reducer::max, outputs.carries[0]);
    return inside_.map({}, Expr(step_number_) + (loop_.form.reverse ? -1 : 1));
  }

  const request::Loop& loop_;
  StepInputs<MaybeRows> arguments_;
  const Entries entries_;
  const int64_t rows_;
  bool stops_by_row_ = false;
  OpContext outside_;
  LoopWriter writer_;
  OpContext inside_;
  Batching step_;
  // Views of the new tape.
  StepInputs<View> seen_;
  View step_number_;
  View is_active_;
};

}  // namespace

std::vector<MaybeRows> batched_loop(RequestSink& sink, const Request& request,
                                    const std::vector<MaybeRows>& arguments, int64_t rows) {
  return BatchedLoop(sink, request, arguments, rows).run();
}

}  // namespace weft::detail
