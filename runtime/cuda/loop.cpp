// The host drives a loop: it queues the body's steps again and again, at each row's addresses.
#include <weft/runtime/backend/loop_addresses.h>
#include <weft/runtime/cuda/step_sequence.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace weft::detail::cuda {
namespace {

class LoopRunner {
 public:
  LoopRunner(const Kernel& kernel, Program& outer)
      : loop_(std::get<Loop>(kernel.core)),
        places_(kernel),
        body_(outer.common, *loop_.body),
        status_(outer.status()) {
    Program& program = body_.program;
    program.is_body = true;
    for (const auto& [buffer, outer_buffer, offset_bytes, row_bytes] : places_.places()) {
      const Placing& around = outer.placings[outer_buffer];
      program.placings[buffer] = {std::gcd(around.alignment, std::gcd(offset_bytes, row_bytes)),
                                  around.moves || row_bytes != 0};
    }
    std::vector<Kernel> kernels = loop_.body->kernels;
    body_.add_kernels(kernels, kernels.size());
    body_.divide_into_stretches();
    scratch_ = outer.temporary({program.scratch_bytes()}, DType::u8);

    unrolled_calls_ = count_unrolled_calls();
    // A graph holds addresses, and cannot be captured or launched while another one is captured.
    body_.captures = !unrolled_calls_ && std::ranges::none_of(program.placings, &Placing::moves);
    if (loop_.ending == Ending::after_all_steps) return;
    decider_ = loop_.ending == Ending::at_count ? kernel.operands.back() : kernel.outputs[0];
    decision_ = outer.driver.allocate_pinned(sizeof(int64_t));
  }

  /// How many calls all its steps make, if they can be a part of the graph around the loop.
  std::optional<int64_t> unrolled_calls() const { return unrolled_calls_; }

  void run(const Addresses& outer, std::span<double> seconds) {
    const int64_t steps = loop_.ending == Ending::at_count
                              ? std::clamp<int64_t>(read_decider<int64_t>(outer), 0, loop_.steps)
                              : loop_.steps;
    if (steps == 0) return;
    std::byte** const addresses = body_.addresses.buffers.data();
    places_.start(outer.buffers.data(), addresses, loop_.reverse ? steps - 1 : 0);
    body_.use_workspace(outer.of(status_), outer.of(scratch_));
    for (int64_t step = 0; step < steps; ++step) {
      if (loop_.ending == Ending::when_flag_falls && read_decider<uint8_t>(outer) == 0) return;
      if (step > 0) places_.advance(addresses, loop_.reverse ? -1 : 1);
      for (size_t stretch = 0; stretch < body_.stretch_count(); ++stretch)
        body_.queue(stretch, seconds);
    }
  }

 private:
  std::optional<int64_t> count_unrolled_calls() const {
    if (loop_.ending != Ending::after_all_steps) return std::nullopt;
    int64_t calls = 0;
    for (const Program::Step& step : body_.program.steps) {
      if (step.role != Program::Role::queued) return std::nullopt;
      calls += step.calls;
    }
    if (calls > body_.program.limits.unrolled_calls / loop_.steps) return std::nullopt;
    return calls * loop_.steps;
  }

  // The status comes with it, since after a failed check no kernel would ever lower the flag.
  template <class T>
  T read_decider(const Addresses& outer) const {
    Common& common = body_.program.common;
    common.driver.to_host(outer.of(decider_), decision_.get(), sizeof(T));
    common.check_status();
    T value = 0;
    std::memcpy(&value, decision_.get(), sizeof value);
    return value;
  }

  const Loop loop_;
  const LoopAddresses places_;
  StepSequence body_;
  std::optional<int64_t> unrolled_calls_;
  // Views of the program around the loop.
  View status_;
  View scratch_ = {};
  View decider_ = {};  // The count or the flag.

  Memory decision_;  // Its pinned copy.
};

void fill_outputs(const Loop& loop, const Kernel& kernel, Program& program) {
  const size_t filled = loop.clears_stacks ? kernel.outputs.size() - 1 : loop.carries;
  for (size_t index = 0; index < filled; ++index) {
    const View& output = kernel.outputs[index];
    if (output.size() == 0) continue;
    if (index < loop.carries) {
      emit_map(copy_kernel(kernel.operands[index], output, {}).after, program);
    } else {
      emit_map({output.dims, {}, {{Instruction::Kind::constant, output.dtype}}, {{output, 0}}},
               program);
    }
  }
}

}  // namespace

void emit(const Loop& core, Kernel& kernel, Program& program) {
  fill_outputs(core, kernel, program);
  const auto runner = std::make_shared<LoopRunner>(kernel, program);
  const std::optional<int64_t> calls = runner->unrolled_calls();
  program.add(
      [runner](const Addresses& at, std::span<double> seconds) { runner->run(at, seconds); },
      calls ? Program::Role::queued : Program::Role::host_driven, calls.value_or(0));
}

}  // namespace weft::detail::cuda
