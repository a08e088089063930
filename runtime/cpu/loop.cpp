#include <weft/runtime/backend/loop_addresses.h>
#include <weft/runtime/cpu/kernel_sequence.h>

#include <algorithm>
#include <cstring>

namespace weft::detail::cpu {
namespace {

class LoopKernel final : public CpuKernel {
 public:
  LoopKernel(Kernel kernel, KernelList body, const Target& target)
      : kernel_(std::move(kernel)),
        loop_(std::get<Loop>(kernel_.core)),
        places_(kernel_),
        addresses_(body.buffers.size()),
        memory_(loop_.spare_bytes),
        body_(body, target.threads, nullptr, steady_buffers(target)) {
    for (size_t index = 0; index < addresses_.size(); ++index) {
      const Buffer& buffer = loop_.body->buffers[index];
      if (buffer.kind != Buffer::Kind::constant) continue;
      addresses_[index] = const_cast<std::byte*>(buffer.value.bytes().data());
    }
  }

  int64_t scratch_bytes() const override { return body_.scratch_bytes(); }
  int64_t shared_bytes() const override { return body_.shared_bytes() + memory_.bytes(); }

  void run(const Frame& frame) const override {
    fill_outputs(frame);
    const int64_t steps = most_steps(frame);
    if (steps == 0) return;
    places_.start(frame.buffers, addresses_.data(), loop_.reverse ? steps - 1 : 0);
    memory_.begin_run(frame.shared + body_.shared_bytes());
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
  const LoopAddresses places_;
  // A plan runs on one thread at a time.
  mutable std::vector<std::byte*> addresses_;
  mutable LoopMemory memory_;
  const KernelSequence body_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Loop& core, Kernel& kernel, const Target& target) {
  KernelList body = *core.body;
  return std::make_unique<LoopKernel>(std::move(kernel), std::move(body), target);
}

}  // namespace weft::detail::cpu
