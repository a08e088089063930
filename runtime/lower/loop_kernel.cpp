#include <weft/graph/replay.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/loop_kernel.h>

#include <algorithm>

namespace weft::detail {
namespace {

bool is_in_memory_of_a_step(const Buffer& buffer) {
  return buffer.kind != Buffer::Kind::constant && buffer.kind != Buffer::Kind::iota;
}

// The same view of a copy of its buffer's description, in another list.
View carried_over(View view, const KernelList& from, KernelList& to) {
  to.buffers.push_back(from.buffers[view.buffer]);
  view.buffer = static_cast<int>(to.buffers.size()) - 1;
  return view;
}

int64_t distinct_elements(const View& view) {
  int64_t count = 1;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] != 0) count *= view.dims[axis];
  }
  return count;
}

class LoopKernelRecorder {
 public:
  LoopKernelRecorder(Recorder& outer, const LoopCall& call)
      : call_(call),
        loop_(call.loop),
        tape_(*loop_.tape),
        outer_(outer),
        inner_(*body_, outer.options()),
        step_(tape_, inner_) {}

  StepOutputs<View> record() {
    Replay outside(tape_, outer_);
    outside.begin(call_.source);
    outside.bind(loop_.inputs.invariants, call_.arguments.invariants);
    const Entries entries = run_invariant_entries(outside);
    bind_inputs(outside, read_by(tape_, entries, loop_.outputs.all()));
    step_.run(entries);

    const StepOutputs<View> outputs = loop_.outputs.grouped(step_.resolve(loop_.outputs.all()));
    inner_.issuer().act_for(call_.source);
    for (size_t index = 0; index < outputs.carries.size(); ++index)
      body_->assignments.push_back({carries_[index].buffer, outputs.carries[index]});
    for (const View& term : outputs.summed) {
      const View sum = add_carry(outer_.map(term.dims, Expr(0, term.dtype)));
      body_->assignments.push_back({sum.buffer, inner_.map(sum.dims, Expr(sum) + term)});
    }
    std::vector<View> rows;
    for (const View& row : outputs.stacked) rows.push_back(keep(row));
    return issue(rows);
  }

 private:
  // A loop that may take no step must not fail for one, and a branch saves what it skips.
  bool may_move_out(const Request& request) const {
    if (holds<request::Host>(request)) return false;
    if (loop_.form.ending == Ending::after_all_steps) return true;
    return loop_.steps > 1 && !request.is<request::Check>() && !request.is<request::Loop>();
  }

  // Returns the other entries.
  Entries run_invariant_entries(Replay& outside) const {
    Entries entries = entries_of(loop_);
    BufferSet stays = tape_.set_of(joined({&loop_.inputs.carries, &loop_.inputs.slices}));
    for (const Tape::Entry* entry : entries) {
      if (may_move_out(entry->request)) continue;
      for (const int buffer : entry->writes) stays[buffer] = true;
    }
    spread(entries, stays);
    const auto moves = [&](const Tape::Entry* entry) { return !stays[entry->writes[0]]; };
    for (const Tape::Entry* entry : entries) {
      if (moves(entry)) outside.run(*entry);
    }
    std::erase_if(entries, moves);
    return entries;
  }

  void bind_inputs(Replay& outside, const BufferSet& is_read) {
    outer_.issuer().act_for(call_.source);
    for (size_t index = 0; index < loop_.inputs.carries.size(); ++index)
      step_.bind(loop_.inputs.carries[index], add_carry(call_.arguments.carries[index]));
    for (size_t index = 0; index < loop_.inputs.slices.size(); ++index) {
      const int buffer = loop_.inputs.slices[index];
      if (is_read[buffer]) step_.bind(buffer, add_feed(call_.arguments.slices[index]));
    }
    for (int buffer = 0; buffer < std::ssize(is_read); ++buffer) {
      if (!is_read[buffer] || !outside.is_bound(buffer)) continue;
      const View value = outside.resolve(tape_.whole(buffer));
      step_.bind(buffer, add_feed(value, 0));
    }
    step_.begin(call_.source);
  }

  View add_carry(const View& first) {
    first_carries_.push_back(outer_.issuer().dense(first));
    carries_.push_back(
        body_->add_input(Buffer::Kind::variable, std::ssize(carries_), first.dims, first.dtype));
    return carries_.back();
  }

  View add_feed(const View& rows) {
    const View stored = outer_.issuer().in_memory(rows);
    return add_feed(row_of(stored), stored.strides[0]);
  }

  // The body's buffer is the stretch of memory that `row` reaches, so its strides stay as they are.
  View add_feed(View row, int64_t step_stride) {
    const KernelList& around = outer_.issuer().list();
    if (row.size() == 0) return body_->add_buffer(row.dims, row.dtype);
    if (step_stride == 0 && !is_in_memory_of_a_step(around.buffers[row.buffer]))
      return carried_over(row, around, *body_);
    const auto [lowest, highest] = reach_of(row);
    View stretch = View::contiguous(row.buffer, row.dtype, {highest - lowest + 1});
    stretch.offset = lowest;
    row.buffer =
        body_->add_input(Buffer::Kind::feed, std::ssize(feeds_), stretch.dims, row.dtype).buffer;
    row.offset -= lowest;
    feeds_.push_back(with_rows(step_stride == 0 ? 1 : loop_.steps, step_stride, stretch));
    return row;
  }

  // Makes sure that each step's `row` outlasts the step. A buffer is stacked whole and once, in
  // whatever order it was written, unless only a part of it is wanted.
  View keep(View row) {
    const Buffer& buffer = body_->buffers[row.buffer];
    const bool lasts = buffer.kind == Buffer::Kind::feed || !is_in_memory_of_a_step(buffer);
    if (lasts || row.size() == 0 || stack_of_.contains(row.buffer)) return row;
    if (distinct_elements(row) < buffer.count) row = inner_.issuer().copy(row);
    if (stack_of_.emplace(row.buffer, body_->results.size()).second) {
      const int64_t count = body_->buffers[row.buffer].count;
      body_->results.push_back(View::contiguous(row.buffer, row.dtype, {count}));
    }
    return row;
  }

  // The view of the outer list that has this view of the body in each of its rows.
  View all_steps_of(View row, std::span<const View> stacks) const {
    KernelList& around = outer_.issuer().list();
    const Buffer& buffer = body_->buffers[row.buffer];
    if (row.size() == 0) return around.add_buffer(with_rows(loop_.steps, row.dims), row.dtype);
    if (!is_in_memory_of_a_step(buffer))
      return with_rows(loop_.steps, 0, carried_over(row, *body_, around));
    const View& matrix =
        buffer.kind == Buffer::Kind::feed ? feeds_[buffer.index] : stacks[stack_of_.at(row.buffer)];
    row.buffer = matrix.buffer;
    row.offset += matrix.offset;
    return with_rows(loop_.steps, matrix.strides[0], row);
  }

  StepOutputs<View> issue(const std::vector<View>& rows) {
    const bool clears = loop_.form.ending != Ending::after_all_steps &&
                        (loop_.clears_stacks || outer_.options().clears_stacks);
    const int64_t spare_bytes = loop_.steps > 1 ? outer_.options().most_batched_bytes : 0;
    Kernel kernel{Loop{body_, carries_.size(), loop_.steps, loop_.form.ending, loop_.form.reverse,
                       clears, spare_bytes},
                  joined({&first_carries_, &feeds_})};
    if (loop_.form.ending == Ending::at_count)
      kernel.operands.push_back(outer_.issuer().dense(call_.arguments.invariants[0]));
    std::vector<ViewType> types;
    for (const View& carry : carries_) types.push_back({carry.dims, carry.dtype});
    for (const View& result : body_->results)
      types.push_back({{loop_.steps, result.size()}, result.dtype});
    // The body's arena, whose size is known once the body is optimised.
    types.push_back({{0}, DType::boolean});
    const std::vector<View> written = outer_.issuer().issue_all(std::move(kernel), types);

    std::span<const View> rest = written;
    StepOutputs<View> results{.carries = take_front(rest, loop_.outputs.carries.size())};
    results.summed = take_front(rest, loop_.outputs.summed.size());
    for (const View& row : rows) results.stacked.push_back(all_steps_of(row, rest));
    return results;
  }

  const LoopCall& call_;
  const request::Loop& loop_;
  const Tape& tape_;
  Recorder& outer_;
  const std::shared_ptr<KernelList> body_ = std::make_shared<KernelList>();
  Recorder inner_;
  Replay step_;
  // Views of the outer list.
  std::vector<View> first_carries_;
  std::vector<View> feeds_;
  // Of the body.
  std::vector<View> carries_;
  std::unordered_map<int, size_t> stack_of_;  // By buffer.
};

}  // namespace

StepOutputs<View> record_loop_kernel(Recorder& recorder, const LoopCall& call) {
  return LoopKernelRecorder(recorder, call).record();
}

}  // namespace weft::detail
