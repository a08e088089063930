#include <weft/runtime/backend/loop_addresses.h>
#include <weft/runtime/cpu/kernel_sequence.h>
#include <weft/runtime/cpu/strands.h>

#include <algorithm>
#include <cstring>
#include <deque>

namespace weft::detail::cpu {
namespace {

/// A loop's body, or one strand of it, with all that it needs to go through the steps.
class Stepper {
 public:
  /// Without `has_own_arena`, it uses the one that the loop's kernel has as an output.
  Stepper(const Kernel& kernel, KernelList body, const Target& target, int64_t spare_bytes,
          bool has_own_arena)
      : kernel_(kernel),
        loop_(std::get<Loop>(kernel.core)),
        places_(kernel),
        // The padding keeps them out of the cache lines of other strands.
        addresses_(body.buffers.size() + kAlignment / sizeof(std::byte*)),
        arena_bytes_(has_own_arena ? round_up(body.arena_bytes) : 0),
        memory_(spare_bytes),
        body_(body, {body.buffers, target.threads, nullptr, target.code, steady_buffers(target)}) {
    for (size_t index = 0; index < loop_.body->buffers.size(); ++index) {
      const Buffer& buffer = loop_.body->buffers[index];
      if (buffer.kind != Buffer::Kind::constant) continue;
      addresses_[index] = const_cast<std::byte*>(buffer.value.bytes().data());
    }
  }

  int64_t scratch_bytes() const { return body_.scratch_bytes(); }
  int64_t shared_bytes() const { return body_.shared_bytes() + memory_.bytes() + arena_bytes_; }

  std::vector<int64_t> tasks() const { return body_.tasks(); }

  void run(const Frame& frame, int64_t steps) {
    places_.start(frame.buffers, addresses_.data(), loop_.reverse ? steps - 1 : 0);
    std::byte* const kept = frame.shared + body_.shared_bytes();
    memory_.begin_run(kept);
    if (arena_bytes_ > 0) use_arena_at(kept + memory_.bytes());
    Frame inside = frame;
    inside.buffers = addresses_.data();
    const std::byte* flag =
        loop_.ending == Ending::when_flag_falls ? frame.start_of(kernel_.outputs[0]) : nullptr;
    for (int64_t step = 0; step < steps && (flag == nullptr || *flag != std::byte{0}); ++step) {
      if (step > 0) places_.advance(addresses_.data(), loop_.reverse ? -1 : 1);
      KernelSequence::Run once(body_, inside);
      for (size_t index = 0; index < body_.size(); ++index) once.kernel(index);
    }
  }

 private:
  std::vector<LoopMemory*> steady_buffers(const Target& around) {
    std::vector<LoopMemory*> steady;
    for (const Buffer& buffer : loop_.body->buffers) {
      steady.push_back(buffer.kind == Buffer::Kind::constant ? &memory_ : nullptr);
      if (buffer.kind != Buffer::Kind::feed) continue;
      const View& rows = kernel_.operands[loop_.carries + buffer.index];
      if (rows.strides[0] != 0) continue;
      LoopMemory* const outer = around.steady_in(rows.buffer);
      steady.back() = outer != nullptr ? outer : &memory_;
    }
    return steady;
  }

  void use_arena_at(std::byte* arena) {
    for (const LoopAddresses::Place& place : places_.places()) {
      if (loop_.body->buffers[place.buffer].kind == Buffer::Kind::arena)
        addresses_[place.buffer] = arena + place.offset_bytes;
    }
  }

  const Kernel& kernel_;
  const Loop& loop_;
  const LoopAddresses places_;
  std::vector<std::byte*> addresses_;
  const int64_t arena_bytes_;
  LoopMemory memory_;
  const KernelSequence body_;
};

class LoopKernel final : public CpuKernel {
 public:
  LoopKernel(Kernel kernel, Target target)
      : kernel_(std::move(kernel)), loop_(std::get<Loop>(kernel_.core)) {
    // Strands take more memory, of which a tight budget has none to spare.
    std::vector<KernelList> bodies = strands_of(loop_, loop_.spare_bytes > 0 ? target.threads : 1);
    if (bodies.size() > 1) target.threads = 1;
    for (KernelList& body : bodies) {
      const Stepper& stepper =
          steppers_.emplace_back(kernel_, std::move(body), target,
                                 loop_.spare_bytes / std::ssize(bodies), !steppers_.empty());
      scratch_bytes_ = std::max(scratch_bytes_, stepper.scratch_bytes());
      shared_bytes_each_ = std::max(shared_bytes_each_, stepper.shared_bytes());
    }
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }
  int64_t shared_bytes() const override { return shared_bytes_each_ * std::ssize(steppers_); }
  int64_t tasks() const override { return std::ssize(steppers_); }
  std::vector<int64_t> tasks_inside() const override { return steppers_[0].tasks(); }

  void run(const Frame& frame) const override {
    fill_outputs(frame);
    const int64_t steps = most_steps(frame);
    if (steps == 0) return;
    if (steppers_.size() == 1) return steppers_[0].run(frame, steps);
    const auto run_strands = [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t index = begin; index < end; ++index) {
        Frame alone = frame;
        alone.shared += index * shared_bytes_each_;
        alone.scratch = scratch;
        alone.pool = nullptr;
        if (index > 0) alone.seconds = nullptr;
        steppers_[index].run(alone, steps);
      }
    };
    const int64_t strands = std::ssize(steppers_);
    frame.parallel_for(strands, strands * ThreadPool::kWorthForking, run_strands);
  }

 private:
  void fill_outputs(const Frame& frame) const {
    const size_t filled = loop_.clears_stacks ? kernel_.outputs.size() - 1 : loop_.carries;
    for (size_t index = 0; index < filled; ++index) {
      const View& output = kernel_.outputs[index];
      const int64_t bytes = output.size() * size_of(output.dtype);
      if (index < loop_.carries) {
        std::copy_n(frame.start_of(kernel_.operands[index]), bytes, frame.start_of(output));
      } else {
        std::fill_n(frame.start_of(output), bytes, std::byte{0});
      }
    }
  }

  int64_t most_steps(const Frame& frame) const {
    if (loop_.ending != Ending::at_count) return loop_.steps;
    int64_t count = 0;
    std::memcpy(&count, frame.start_of(kernel_.operands.back()), sizeof count);
    return std::clamp<int64_t>(count, 0, loop_.steps);
  }

  const Kernel kernel_;
  const Loop& loop_;
  mutable std::deque<Stepper> steppers_;  // A plan runs for one caller at a time.
  int64_t scratch_bytes_ = 0;
  int64_t shared_bytes_each_ = 0;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Loop& /*core*/, Kernel& kernel, const Target& target) {
  return std::make_unique<LoopKernel>(std::move(kernel), target);
}

}  // namespace weft::detail::cpu
