#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/split_loop.h>

#include <algorithm>

namespace weft::detail {

SplitLoop::SplitLoop(const LoopCall& call)
    : call_(call),
      tape_(*call.loop.tape),
      varies_(tape_.set_of(joined({&call.loop.inputs.carries, &call.loop.inputs.slices}))),
      needed_behind_(call.loop.outputs.stacked) {
  const Entries whole_step = entries_of(call.loop);
  for (const Tape::Entry* entry : whole_step) {
    // The user's code runs in each step, even if it is given the same in all.
    if (call.loop.form.pace != Pace::in_turn || !holds<request::Host>(entry->request)) continue;
    for (const int buffer : entry->writes) varies_[buffer] = true;
  }
  spread(whole_step, varies_);
  find_terms(whole_step);
  const std::vector<View> needed_inside = joined({&call.loop.outputs.carries, &scattered_});
  share_out(entries_for(call.loop, joined({&needed_inside, &needed_behind_})), needed_inside);
}

// These would only become loops of their own.
bool SplitLoop::must_stay_inside(const Tape::Entry& entry) const {
  const Request& request = entry.request;
  return call_.loop.form.pace == Pace::in_turn && varies_[entry.writes[0]] &&
         (request.is<request::Host>() || request.is<request::Uniform>() ||
          request.is<request::Loop>());
}

void SplitLoop::find_terms(const Entries& entries) {
  SumTerms sums(tape_, entries);
  for (const View& sum : call_.loop.outputs.summed) {
    terms_.push_back(sums.of(sum));
    for (SumTerm& term : terms_.back()) {
      if (!varies_[term.value.buffer]) term.kind = SumTerm::Kind::plain;
      switch (term.kind) {
        case SumTerm::Kind::plain: needed_behind_.push_back(term.value); break;
        case SumTerm::Kind::product:
          needed_behind_ = joined({&needed_behind_, &term.product->views});
          break;
        case SumTerm::Kind::scattered: scattered_.push_back(term.value); break;
      }
    }
  }
}

void SplitLoop::share_out(const Entries& entries, std::vector<View> needed_inside) {
  BufferSet is_late = tape_.set_of(call_.loop.inputs.carries);
  for (const View& term : scattered_) is_late[term.buffer] = true;
  const std::vector<View> outputs_inside = needed_inside;
  for (const Tape::Entry* entry : entries) {
    if (!must_stay_inside(*entry)) continue;
    for (const int buffer : entry->writes) {
      is_late[buffer] = true;
      needed_inside.push_back(tape_.whole(buffer));
    }
  }
  spread(entries, is_late);

  BufferSet is_inside = tape_.set_of(call_.loop.inputs.carries);
  for (const Tape::Entry* entry : entries_for(call_.loop, needed_inside)) {
    for (const int buffer : entry->writes) is_inside[buffer] = is_late[buffer];
  }
  for (const Tape::Entry* entry : entries) {
    const int buffer = entry->writes[0];
    (is_inside[buffer] ? inside_ : is_late[buffer] ? behind_ : ahead_).push_back(entry);
  }

  const BufferSet read_inside = read_by(tape_, inside_, outputs_inside);
  const BufferSet read_behind = read_by(tape_, behind_, needed_behind_);
  for (int buffer = 0; buffer < std::ssize(tape_.buffers); ++buffer) {
    if (read_inside[buffer] && !is_inside[buffer]) entering_.push_back(buffer);
    if (read_behind[buffer] && is_inside[buffer]) leaving_.push_back(buffer);
  }
}

// Slices and stacked results take their memory in any case.
int64_t SplitLoop::crossing_bytes() const {
  BufferSet is_free = read_by(tape_, {}, call_.loop.outputs.stacked);
  for (const int buffer : call_.loop.inputs.slices) is_free[buffer] = true;
  int64_t bytes = 0;
  for (const int buffer : joined({&entering_, &leaving_})) {
    if (varies_[buffer] && !is_free[buffer]) bytes += tape_.bytes_of(buffer);
  }
  return bytes;
}

int64_t SplitLoop::largest_bytes() const {
  int64_t largest = 0;
  for (const Tape::Entry* entry : joined({&ahead_, &behind_})) {
    for (const int buffer : entry->writes) {
      if (varies_[buffer]) largest = std::max(largest, tape_.bytes_of(buffer));
    }
  }
  return largest;
}

StepOutputs<View> SplitLoop::submit_to(RequestSink& sink, const StepInputs<View>& arguments,
                                       int64_t steps) const {
  const request::Loop& loop = call_.loop;
  Batching outside(tape_, sink, steps);
  outside.begin(call_.source);
  for (size_t index = 0; index < arguments.slices.size(); ++index)
    outside.bind_rows(loop.inputs.slices[index], arguments.slices[index]);
  outside.bind(loop.inputs.invariants, arguments.invariants);

  outside.run_for_all_rows(ahead_);
  const StepOutputs<View> inside = run_inside(sink, outside, arguments.carries, steps);
  for (size_t index = 0; index < leaving_.size(); ++index)
    outside.bind_rows(leaving_[index], inside.stacked[index]);
  outside.run_for_all_rows(behind_);

  StepOutputs<View> results{.carries = inside.carries};
  for (const View& taped : loop.outputs.stacked) results.stacked.push_back(outside.rows_of(taped));
  OpContext context(sink, {.source = call_.source});
  auto scattered = inside.summed.begin();
  const auto total_of = [&](const SumTerm& term) {
    if (term.kind == SumTerm::Kind::scattered) return *scattered++;
    if (term.kind == SumTerm::Kind::product) {
      Replay sums(tape_, sink);
      sums.bind(term.value.buffer, outside.sum_of_products(*term.product));
      return sums.resolve(term.value);
    }
    const View rows = outside.rows_of(term.value);
    std::vector<bool> axes(rows.rank());
    axes[0] = true;
    return row_of(context.reduce(Reducer::sum, rows.dims, rows, axes));
  };
  for (size_t index = 0; index < terms_.size(); ++index) {
    const View& sum = loop.outputs.summed[index];
    std::optional<View> total;
    for (const SumTerm& term : terms_[index]) {
      const Expr part = Expr(total_of(term)).cast(sum.dtype);
      total = context.map(sum.dims, total ? *total + part : part);
    }
    results.summed.push_back(total.value());
  }
  return results;
}

StepOutputs<View> SplitLoop::run_inside(RequestSink& sink, Batching& outside,
                                        const std::vector<View>& first_carries,
                                        int64_t steps) const {
  if (inside_.empty() && first_carries.empty()) return {};
  LoopCall inner{call_.loop, {.carries = first_carries}, call_.source};
  request::Loop& loop = inner.loop;
  loop.form.pace = Pace::one_by_one;
  loop.steps = steps;
  loop.histories = 0;
  loop.inputs = {.carries = call_.loop.inputs.carries};
  loop.outputs = {.carries = call_.loop.outputs.carries, .summed = scattered_};
  for (const int buffer : entering_) {
    const bool is_slice = outside.has_rows(buffer);
    (is_slice ? loop.inputs.slices : loop.inputs.invariants).push_back(buffer);
    (is_slice ? inner.arguments.slices : inner.arguments.invariants)
        .push_back(outside.resolve(tape_.whole(buffer)));
  }
  for (const int buffer : leaving_) loop.outputs.stacked.push_back(tape_.whole(buffer));
  return inner.submit_to(sink);
}

}  // namespace weft::detail
