#include <weft/runtime/cpu/arena_poison.h>
#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/float_mode.h>
#include <weft/runtime/cpu/processor.h>
#include <weft/runtime/device.h>

#include <algorithm>
#include <chrono>

namespace weft {
namespace detail::cpu {
namespace {

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(KernelList list, ThreadPool& pool) : pool_(pool), poison_(list) {
    const Target target{list.buffers, pool.size()};
    for (Kernel& kernel : list.kernels) {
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
    using Clock = std::chrono::steady_clock;
    for (size_t index = 0; index < kernels_.size(); ++index) {
      const Clock::time_point start = seconds.empty() ? Clock::time_point() : Clock::now();
      poison_.run(*kernels_[index], index, frame);
      if (!seconds.empty())
        seconds[index] = std::chrono::duration<double>(Clock::now() - start).count();
    }
  }

 private:
  ThreadPool& pool_;
  ArenaPoison poison_;
  std::vector<std::unique_ptr<CpuKernel>> kernels_;
  int64_t scratch_bytes_ = 0;
  int64_t shared_bytes_ = 0;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : pool_(threads) {}

  Memory allocate(int64_t bytes) override { return allocate_host(bytes); }

  void upload(std::span<const std::byte> from, std::byte* to) override {
    std::ranges::copy(from, to);
  }

  void download(const std::byte* from, std::span<std::byte> to) override {
    std::copy_n(from, to.size(), to.begin());
  }

  std::unique_ptr<Executable> load(KernelList list) override {
    return std::make_unique<CpuExecutable>(std::move(list), pool_);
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
