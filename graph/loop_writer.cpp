#include <weft/graph/format.h>
#include <weft/graph/loop_writer.h>
#include <weft/graph/term.h>
#include <weft/graph/view_algebra.h>

#include <algorithm>

namespace weft::detail {

LoopCall LoopCall::of(const Request& request) {
  const auto& loop = std::get<request::Loop>(request.kind);
  return {loop, loop.inputs.grouped(request.views), request.source};
}

StepOutputs<ViewType> LoopCall::result_types() const {
  StepOutputs<ViewType> types;
  for (const View& view : loop.outputs.carries) types.carries.push_back({view.dims, view.dtype});
  for (const View& view : loop.outputs.stacked)
    types.stacked.push_back({with_rows(loop.steps, view.dims), view.dtype});
  for (const View& view : loop.outputs.summed) types.summed.push_back({view.dims, view.dtype});
  return types;
}

void LoopCall::drop_unused_inputs() {
  BufferSet used = read_by(*loop.tape, entries_of(loop), loop.outputs.all());
  if (loop.form.ending == Ending::at_count) used[loop.inputs.invariants[0]] = true;
  const auto drop = [&](std::vector<int>& buffers, std::vector<View>& views) {
    std::erase_if(views, [&](const View& view) { return !used[buffers[&view - views.data()]]; });
    std::erase_if(buffers, [&](int buffer) { return !used[buffer]; });
  };
  drop(loop.inputs.slices, arguments.slices);
  drop(loop.inputs.invariants, arguments.invariants);
}

StepOutputs<View> LoopCall::submit_to(RequestSink& sink) const {
  const Request request{
      .kind = loop, .results = result_types().all(), .views = arguments.all(), .source = source};
  return loop.outputs.grouped(sink.submit(request));
}

LoopWriter::LoopWriter(RequestSink& outer, const request::Loop& loop, Node source)
    : outer_(outer),
      call_{.loop = {.form = loop.form,
                     .steps = loop.steps,
                     .histories = loop.histories,
                     .clears_stacks = loop.clears_stacks},
            .source = std::move(source)} {}

View LoopWriter::carry(const View& first) {
  View view = add_buffer({first.dims, first.dtype});
  call_.loop.inputs.carries.push_back(view.buffer);
  call_.arguments.carries.push_back(first);
  return view;
}

View LoopWriter::slice(const View& rows) {
  View view = add_buffer({row_of(rows).dims, rows.dtype});
  call_.loop.inputs.slices.push_back(view.buffer);
  call_.arguments.slices.push_back(rows);
  return view;
}

View LoopWriter::invariant(const View& value) {
  View view = add_buffer({value.dims, value.dtype});
  call_.loop.inputs.invariants.push_back(view.buffer);
  call_.arguments.invariants.push_back(value);
  return view;
}

StepInputs<View> LoopWriter::inputs(const StepInputs<View>& arguments) {
  StepInputs<View> seen;
  for (const View& view : arguments.carries) seen.carries.push_back(carry(view));
  for (const View& view : arguments.slices) seen.slices.push_back(slice(view));
  for (const View& view : arguments.invariants) seen.invariants.push_back(invariant(view));
  return seen;
}

std::vector<View> LoopWriter::submit(const Request& request) {
  if (!request.source.is(source_)) {
    source_ = request.source;
    first_own_buffer_ = static_cast<int>(tape_.buffers.size());
    writable_.clear();
  }
  const bool has_destination = request.is<request::Store>() || request.is<request::Scatter>();
  if (has_destination && request.views[0].size() == 0) return {};
  // The op may still write through the reshaped view.
  if (request.is<request::Reshape>() && is_writable(request.views[0].buffer)) {
    if (auto view = request.views[0].reshape(request.results[0].dims)) return {std::move(*view)};
  }
  Tape::Entry entry{request, {}, {}};
  for (const View& view : request.views) {
    (has_destination && entry.writes.empty() ? entry.writes : entry.reads).push_back(view.buffer);
  }
  if (request.expression) {
    for_each_load(*request.expression,
                  [&](const View& view) { entry.reads.push_back(view.buffer); });
  }
  check_writes(entry);
  std::vector<View> results;
  for (const ViewType& type : request.results) {
    results.push_back(add_buffer(type));
    entry.writes.push_back(results.back().buffer);
  }
  if (request.is<request::Allocate>()) writable_.push_back(results[0].buffer);
  tape_.entries.push_back(std::move(entry));
  return results;
}

void LoopWriter::note_result(const View& view, const Node& source) {
  const bool is_own = source.is(source_) && view.buffer >= first_own_buffer_;
  if (is_own && !view.is_contiguous()) tape_.buffers[view.buffer].layout = view;
}

// Sizes that are the same in every step are what a loop of one step gives.
std::vector<int64_t> LoopWriter::evaluate(const View& sizes) {
  LoopCall once{.loop = {.form = {.pace = Pace::all_at_once},
                         .steps = 1,
                         .tape = std::make_shared<Tape>(tape_),
                         .inputs = {.invariants = call_.loop.inputs.invariants},
                         .outputs = {.stacked = {sizes}}},
                .arguments = {.invariants = call_.arguments.invariants},
                .source = call_.source};
  BufferSet varies = tape_.set_of(joined({&call_.loop.inputs.carries, &call_.loop.inputs.slices}));
  spread(entries_of(once.loop), varies);
  if (varies[sizes.buffer]) fail("sizes and axes must be the same in every step and every row");
  // Other invariants may vary in a loop around this one.
  once.drop_unused_inputs();
  return outer_.evaluate(row_of(once.submit_to(outer_).stacked[0]));
}

StepOutputs<View> LoopWriter::finish(StepOutputs<View> outputs) {
  call_.loop.tape = std::make_shared<Tape>(std::move(tape_));
  call_.loop.outputs = std::move(outputs);
  call_.drop_unused_inputs();
  return call_.submit_to(outer_);
}

View LoopWriter::add_buffer(const ViewType& type) {
  tape_.buffers.push_back({type});
  return tape_.whole(static_cast<int>(tape_.buffers.size()) - 1);
}

bool LoopWriter::is_writable(int buffer) const { return std::ranges::count(writable_, buffer) > 0; }

// Splitting a tape relies on this rule, so it cannot wait until the kernels are recorded.
void LoopWriter::check_writes(const Tape::Entry& entry) {
  for (const int buffer : entry.reads) {
    if (buffer < 0 || buffer >= std::ssize(tape_.buffers)) fail("a view is of no buffer");
    std::erase(writable_, buffer);
  }
  if (!std::ranges::all_of(entry.writes, [&](int buffer) { return is_writable(buffer); })) {
    fail("an op can write only to a buffer that it allocated, and that no kernel has read yet");
  }
}

}  // namespace weft::detail
