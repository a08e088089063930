#include <weft/runtime/cpu/kernel_sequence.h>

#include <algorithm>
#include <chrono>

namespace weft::detail::cpu {

KernelSequence::KernelSequence(KernelList& list, const Target& target) : lifetimes_(list) {
  for (Kernel& kernel : list.kernels) {
    positions_.push_back(positions_.back() + kernels_in(kernel));
    kernels_.push_back(
        std::visit([&](const auto& core) { return prepare(core, kernel, target); }, kernel.core));
    scratch_bytes_ = std::max(scratch_bytes_, round_up(kernels_.back()->scratch_bytes()));
    shared_bytes_ = std::max(shared_bytes_, round_up(kernels_.back()->shared_bytes()));
  }
}

std::vector<int64_t> KernelSequence::tasks() const {
  std::vector<int64_t> tasks;
  for (const std::unique_ptr<CpuKernel>& kernel : kernels_) {
    tasks.push_back(kernel->tasks());
    std::ranges::copy(kernel->tasks_inside(), std::back_inserter(tasks));
  }
  return tasks;
}

void KernelSequence::Run::timed(size_t index) {
  using Clock = std::chrono::steady_clock;
  double* const own = frame_.seconds + sequence_.positions_[index];
  Frame frame = frame_;
  frame.seconds = own + 1;
  const Clock::time_point start = Clock::now();
  poison_.run(*sequence_.kernels_[index], index, frame);
  *own += std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace weft::detail::cpu
