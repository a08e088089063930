#include <weft/runtime/backend/float_mode.h>
#include <weft/runtime/backend/processor_count.h>
#include <weft/runtime/cpu/attention/attention.h>
#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/cpu/generator/code_store.h>
#include <weft/runtime/cpu/kernel_sequence.h>
#include <weft/runtime/cpu/product/half_weights.h>
#include <weft/runtime/cpu/product/packing_passes.h>
#include <weft/runtime/cpu/product/paired_factors.h>
#include <weft/runtime/cpu/product/row_order.h>
#include <weft/runtime/cpu/vector_loops.h>
#include <weft/runtime/device.h>

#include <algorithm>

namespace weft {
namespace detail::cpu {
namespace {

std::vector<bool> involving_other_ranks(const KernelList& list) {
  std::vector<bool> flags;
  for (const Kernel& kernel : list.kernels) flags.push_back(kernel.involves_other_ranks());
  return flags;
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(KernelList list, Team* team, ThreadPool& pool, int lanes)
      : pool_(pool),
        team_(team),
        shared_kernels_(team_ != nullptr ? list.fallible_length() : 0),
        involves_other_ranks_(involving_other_ranks(list)),
        code_(lanes),
        kernels_(list, {list.buffers, pool.size(), team, lanes > 0 ? &code_ : nullptr}) {
    code_.seal();
  }

  int64_t workspace_bytes() const override {
    return kernels_.shared_bytes() + kernels_.scratch_bytes() * pool_.size();
  }

  std::vector<int64_t> tasks() const override { return kernels_.tasks(); }

  void run(std::span<std::byte* const> buffers, std::byte* workspace,
           std::span<double> seconds) override {
    const FloatMode mode;
    std::ranges::fill(seconds, 0);
    const Frame frame{.buffers = buffers.data(),
                      .shared = workspace,
                      .scratch = workspace + kernels_.shared_bytes(),
                      .scratch_stride = kernels_.scratch_bytes(),
                      .pool = &pool_,
                      .callers_float_mode = mode.previous(),
                      .seconds = seconds.empty() ? nullptr : seconds.data()};
    KernelSequence::Run step(kernels_, frame);
    const auto run_kernel = [&](size_t index) {
      step.kernel(index);
      if (index < shared_kernels_) team_->channel().progress();
    };
    if (team_ != nullptr) team_->run_steps(shared_kernels_, run_kernel, involves_other_ranks_);
    for (size_t index = shared_kernels_; index < kernels_.size(); ++index) run_kernel(index);
  }

 private:
  ThreadPool& pool_;
  Team* team_;
  size_t shared_kernels_;  // The ranks meet after these.
  std::vector<bool> involves_other_ranks_;
  CodeStore code_;
  KernelSequence kernels_;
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

  bool takes(const Offer& offer) override { return takes_attention(offer); }

  OwnPasses own_passes(bool winograd) const override {
    static constexpr Pass kFirst[] = {kPairFactors, kReadHalfWeights};
    static constexpr Pass kPacking[] = {kUseWinograd, kPackWeights};
    return {.first = kFirst,
            .fusing = {&kOrderRowsForMaps, 1},
            .packing = std::span(kPacking).subspan(winograd ? 0 : 1)};
  }

  std::unique_ptr<Executable> load(KernelList list, Team* team) override {
    return std::make_unique<CpuExecutable>(std::move(list), team, pool_, lanes_);
  }

 private:
  ThreadPool pool_;
  const int lanes_ = lanes_of_generated_code();
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads) {
  vector_loops();  // Throws if this processor is too old for the build.
  return std::make_unique<CpuBackend>(threads_to_use(threads));
}

}  // namespace detail::cpu

Device Device::cpu() { return Device(detail::cpu::make_backend); }

}  // namespace weft
