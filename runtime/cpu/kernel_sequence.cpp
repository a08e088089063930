#include <weft/runtime/cpu/kernel_sequence.h>
#include <weft/runtime/cpu/row_run.h>

#include <algorithm>
#include <chrono>

namespace weft::detail::cpu {

KernelSequence::KernelSequence(KernelList& list, const Target& target) : lifetimes_(list) {
  for (const Kernel& kernel : list.kernels)
    positions_.push_back(positions_.back() + kernels_in(kernel));
  while (kernels_.size() < list.kernels.size()) {
    const size_t next = kernels_.size();
    std::vector<std::unique_ptr<CpuKernel>> run =
        prepare_row_run(std::span(list.kernels).subspan(next), target);
    lifetimes_.join(next, run.size());
    std::ranges::move(run, std::back_inserter(kernels_));
    if (!run.empty()) continue;
    Kernel& kernel = list.kernels[next];
    kernels_.push_back(
        std::visit([&](const auto& core) { return prepare(core, kernel, target); }, kernel.core));
  }
  for (const std::unique_ptr<CpuKernel>& kernel : kernels_) {
    scratch_bytes_ = std::max(scratch_bytes_, round_up(kernel->scratch_bytes()));
    shared_bytes_ = std::max(shared_bytes_, round_up(kernel->shared_bytes()));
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
