#include <weft/runtime/backend/repeat_maps.h>
#include <weft/runtime/cuda/cuda_backend.h>
#include <weft/runtime/cuda/cuda_executable.h>
#include <weft/runtime/cuda/library_call.h>
#include <weft/runtime/cuda/passes/passes.h>

namespace weft::detail::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::unique_ptr<Driver> driver, const Limits& limits, int threads)
      : stream_(std::move(driver), threads), limits_(limits) {}

  Memory allocate(int64_t bytes) override {
    Memory memory;
    stream_.use([&](Driver& driver) { memory = driver.allocate(bytes); });
    return memory;
  }

  void upload(std::span<const std::byte> from, std::byte* to) override {
    if (from.empty()) return;
    stream_.use([&](Driver& driver) {
      driver.to_device(from.data(), to, std::ssize(from));
      driver.synchronize();
    });
  }

  void download(const std::byte* from, std::span<std::byte> to) override {
    if (to.empty()) return;
    stream_.use([&](Driver& driver) {
      driver.to_host(from, to.data(), std::ssize(to));
      driver.synchronize();
    });
  }

  bool takes(const Offer& offer) override {
    const std::optional<DnnCall> call = dnn_call_for(offer);
    bool is_planned = false;
    if (call)
      stream_.use(
          [&](Driver& /*driver*/) { is_planned = stream_.dnn_plans().of(*call) != nullptr; });
    return is_planned;
  }

  OwnPasses own_passes(bool /*winograd*/) const override {
    static constexpr Pass kFirst[] = {kMultiplyHalvesDirectly, kPadProducts, kCopyForCudnn};
    static constexpr Pass kFusing[] = {kSplitCores, kRepeatMaps};
    return {.first = kFirst, .fusing = kFusing, .ordering = {&kLineUp, 1}};
  }

  std::unique_ptr<Executable> load(KernelList list, Team* team) override {
    std::unique_ptr<Executable> executable;
    stream_.use([&](Driver& driver) {
      executable = make_executable(std::move(list), team, stream_, driver, limits_);
    });
    return executable;
  }

 private:
  Stream stream_;
  Limits limits_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::unique_ptr<Driver> driver, const Limits& limits,
                                      int threads) {
  return std::make_unique<CudaBackend>(std::move(driver), limits, threads);
}

}  // namespace weft::detail::cuda
