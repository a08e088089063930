#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/loop_checkpoints.h>
#include <weft/runtime/lower/recorder.h>

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

constexpr int64_t kFewestCheckpointedSteps = 4;

// The user's code must run once in each step.
bool keeps_repeatable_histories(const LoopCall& call) {
  return call.loop.histories > 0 && !holds<request::Host>({call.loop});
}

}  // namespace

bool LoopCheckpoints::serve(const LoopCall& call) const {
  if (call.loop.steps < kFewestCheckpointedSteps || holds<request::Collective>({call.loop}))
    return false;
  return keeps_repeatable_histories(call) ||
         std::ranges::any_of(call.arguments.slices,
                             [&](const View& rows) { return find(rows) != nullptr; });
}

StepOutputs<View> LoopCheckpoints::record(Recorder& recorder, const LoopCall& call) {
  const bool keeps = keeps_repeatable_histories(call);
  const auto run = [&](const Block& block, const std::vector<View>& carries) {
    Repeated repeated;
    StepOutputs<View> results = within(block, call, carries, repeated).submit_to(block.sink());
    if (!keeps) return results;
    for (const View& carry : carries) results.stacked.push_back(with_rows(1, 0, carry));
    return results;
  };
  const int64_t earlier_buffers = std::ssize(recorder.issuer().list().buffers);
  const auto block_steps = static_cast<int64_t>(std::ceil(std::sqrt(call.loop.steps)));
  StepOutputs<View> results = in_blocks(recorder, call, block_steps, run);
  if (!keeps) return results;

  const size_t stacks = call.loop.outputs.stacked.size();
  const std::span<const View> checkpoints = std::span(results.stacked).subspan(stacks);
  loops_.push_back({call, {checkpoints.begin(), checkpoints.end()}});
  results.stacked.resize(stacks);
  for (size_t stack = stacks - call.loop.histories; stack < stacks; ++stack) {
    const View& view = results.stacked[stack];
    const bool takes_memory = view.buffer >= earlier_buffers;
    if (takes_memory) histories_.emplace(view.buffer, History{view, loops_.size() - 1, stack});
  }
  return results;
}

const LoopCheckpoints::History* LoopCheckpoints::find(const View& rows) const {
  for (auto [entry, end] = histories_.equal_range(rows.buffer); entry != end; ++entry) {
    if (entry->second.view == rows) return &entry->second;
  }
  return nullptr;
}

LoopCall LoopCheckpoints::within(const Block& block, const LoopCall& call,
                                 std::vector<View> carries, Repeated& repeated) const {
  LoopCall part{call.loop, {.carries = std::move(carries)}, call.source};
  part.loop.steps = block.steps();
  part.loop.histories = 0;
  for (const View& rows : call.arguments.slices)
    part.arguments.slices.push_back(rows_within(block, rows, repeated));
  part.arguments.invariants = block.invariants_of(call);
  return part;
}

View LoopCheckpoints::rows_within(const Block& block, const View& rows, Repeated& repeated) const {
  const History* history = find(rows);
  if (history == nullptr) return block.rows_of(rows);
  if (!repeated.contains(history->loop)) {
    const auto& [call, checkpoints] = loops_[history->loop];
    std::vector<View> carries;
    carries.reserve(checkpoints.size());
    for (const View& all : checkpoints) carries.push_back(block.entry_of(all));
    LoopCall again = within(block, call, std::move(carries), repeated);
    again.loop.outputs.summed.clear();
    repeated[history->loop] = again.submit_to(block.sink()).stacked;
  }
  return repeated[history->loop][history->stack];
}

}  // namespace weft::detail
