#include <weft/runtime/cpu/arena_poison.h>
#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/float_mode.h>
#include <weft/runtime/cpu/processor.h>
#include <weft/runtime/cpu/processor_count.h>
#include <weft/runtime/device.h>

#include <algorithm>
#include <chrono>

namespace weft {
namespace detail::cpu {
namespace {

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(KernelList list, Team* team, ThreadPool& pool)
      : pool_(pool),
        lifetimes_(list),
        team_(team),
        shared_kernels_(team_ != nullptr ? list.fallible_length() : 0) {
    const Target target{list.buffers, pool.size(), team_};
    for (Kernel& kernel : list.kernels) {
      involves_other_ranks_.push_back(kernel.involves_other_ranks());
      kernels_.push_back(
          std::visit([&](const auto& core) { return prepare(core, kernel, target); }, kernel.core));
      scratch_bytes_ = std::max(scratch_bytes_, round_up(kernels_.back()->scratch_bytes()));
      shared_bytes_ = std::max(shared_bytes_, round_up(kernels_.back()->shared_bytes()));
    }
  }

  int64_t workspace_bytes() const override { return shared_bytes_ + scratch_bytes_ * pool_.size(); }

  void run(std::span<std::byte* const> buffers, std::byte* workspace,
           std::span<double> seconds) override {
    const FloatMode mode;
    const Frame frame{buffers.data(), workspace, workspace + shared_bytes_,
                      scratch_bytes_, &pool_,    mode.previous()};
    ArenaPoison poison(lifetimes_, frame);
    using Clock = std::chrono::steady_clock;
    const auto run_kernel = [&](size_t index) {
      const Clock::time_point start = seconds.empty() ? Clock::time_point() : Clock::now();
      poison.run(*kernels_[index], index);
      if (index < shared_kernels_) team_->channel().progress();
      if (!seconds.empty())
        seconds[index] = std::chrono::duration<double>(Clock::now() - start).count();
    };
    if (team_ != nullptr) team_->run_steps(shared_kernels_, run_kernel, involves_other_ranks_);
    for (size_t index = shared_kernels_; index < kernels_.size(); ++index) run_kernel(index);
  }

 private:
  ThreadPool& pool_;
  ArenaPoison::Lifetimes lifetimes_;
  Team* team_;
  size_t shared_kernels_;  // The ranks meet after these.
  std::vector<bool> involves_other_ranks_;
  std::vector<std::unique_ptr<CpuKernel>> kernels_;
  int64_t scratch_bytes_ = 0;
  int64_t shared_bytes_ = 0;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : pool_(threads) {}

  Memory allocate(int64_t bytes) override { return allocate_host(bytes); }

  Memory take_over(const Tensor& value) override {
    const auto owner = std::make_shared<Tensor>(value);
    return {owner, owner->bytes().data()};
  }

  void upload(std::span<const std::byte> from, std::byte* to) override {
    std::ranges::copy(from, to);
  }

  void download(const std::byte* from, std::span<std::byte> to) override {
    std::copy_n(from, to.size(), to.begin());
  }

  std::unique_ptr<Executable> load(KernelList list, Team* team) override {
    return std::make_unique<CpuExecutable>(std::move(list), team, pool_);
  }

 private:
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads) {
  require_capable_processor();
  return std::make_unique<CpuBackend>(threads > 0 ? threads : available_processors());
}

}  // namespace detail::cpu

Device Device::cpu() { return Device(detail::cpu::make_backend); }

}  // namespace weft
