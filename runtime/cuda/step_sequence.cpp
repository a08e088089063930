#include <weft/runtime/cuda/step_sequence.h>

#include <utility>

namespace weft::detail::cuda {

std::vector<Placed> lay_out(const KernelList& list, Buffer::Kind kind, int64_t& end) {
  const std::vector<bool> used = list.buffers_in_use();
  std::vector<Placed> placed;
  for (int index = 0; index < std::ssize(used); ++index) {
    const Buffer& buffer = list.buffers[index];
    if (!used[index] || buffer.kind != kind || buffer.count == 0) continue;
    placed.push_back({index, end});
    end += round_up(buffer.bytes(), Driver::kAlignment);
  }
  return placed;
}

StepSequence::StepSequence(Common& common, const KernelList& list) : program(common, list.buffers) {
  addresses.buffers.resize(program.buffers.size());
  int64_t bytes = 0;
  const std::vector<Placed> constants = lay_out(list, Buffer::Kind::constant, bytes);
  if (constants.empty()) return;
  constants_ = program.driver.allocate(bytes);
  for (const auto& [index, offset] : constants) {
    const Buffer& buffer = program.buffers[index];
    addresses.buffers[index] = constants_.get() + offset;
    program.driver.to_device(buffer.value.bytes().data(), addresses.buffers[index], buffer.bytes());
  }
  program.driver.synchronize();
}

void StepSequence::add_kernels(std::vector<Kernel>& kernels, size_t end) {
  while (kernels_taken_ < end) {
    const std::span<Kernel> joined = joined_at_start(std::span(kernels).subspan(kernels_taken_));
    kernels_taken_ += joined.size();
    emit_joined(joined, program);
  }
}

void StepSequence::divide_into_stretches() {
  const std::vector<Program::Step>& steps = program.steps;
  const auto is_queued = [&](size_t step) { return steps[step].role == Program::Role::queued; };
  for (size_t first = stretches_.empty() ? 0 : stretches_.back().end; first < steps.size();) {
    size_t end = first + 1;
    while (end < steps.size() && is_queued(first) && is_queued(end)) ++end;
    stretches_.push_back({std::exchange(first, end), end});
  }
}

void StepSequence::use_workspace(std::byte* status, std::byte* scratch) {
  addresses.buffers[program.scratch_buffer()] = scratch;
  addresses.buffers[program.status_buffer()] = status;
  if (memory_version_ == program.common.memory_version) return;
  memory_version_ = program.common.memory_version;
  for (Stretch& stretch : stretches_) stretch.replay = {};
}

void StepSequence::queue(size_t stretch, std::span<double> seconds) {
  auto& [first, end, has_run, can_be_captured, replay] = stretches_[stretch];
  const std::span steps = std::span(program.steps).subspan(first, end - first);
  if (!seconds.empty()) {
    for (Program::Step& step : steps) {
      if (!step.is_timed) {
        queue_step(step, {});
        continue;
      }
      const std::span<double> of_body = seconds.subspan(step.kernel + 1);
      seconds[step.kernel] += program.driver.seconds_of([&] { queue_step(step, of_body); });
    }
    return;
  }
  const auto queue_all = [&] {
    for (Program::Step& step : steps) queue_step(step, {});
  };
  // The first run is a plain one: it may be the only one, and libraries load their code in it.
  const bool wants_graph = captures && can_be_captured && steps[0].role == Program::Role::queued;
  if (std::exchange(has_run, true) && wants_graph && !replay) {
    replay = program.driver.capture(queue_all);
    can_be_captured = static_cast<bool>(replay);
  }
  replay ? replay() : queue_all();
}

void StepSequence::queue_step(Program::Step& step, std::span<double> seconds) {
  if (step.effort.bytes > 0) program.driver.expect(step.effort);
  if (const auto* command = std::get_if<Command>(&step.work)) return (*command)(addresses);
  if (const auto* loop = std::get_if<Repetition>(&step.work)) return (*loop)(addresses, seconds);
  auto& launch = std::get<Launch>(step.work);
  for (const auto& [argument, view] : launch.pointers)
    launch.arguments[argument] = reinterpret_cast<int64_t>(addresses.of(view));
  program.driver.launch(launch.entry, launch.blocks, launch.arguments);
}

}  // namespace weft::detail::cuda
