#pragma once

#include <weft/runtime/cuda/driver.h>

#include <sys/mman.h>

namespace bench {

/// A GPU that takes every call and does no work.
class IdleDriver : public weft::detail::cuda::Driver {
 public:
  using DType = weft::DType;
  using Memory = weft::detail::Memory;

  void on_device(const std::function<void()>& work) override { work(); }

  // Addresses alone, until they are touched.
  Memory allocate(int64_t bytes) override {
    void* const start = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    return {static_cast<std::byte*>(start),
            [bytes](std::byte* dying) { munmap(dying, bytes + 1); }};
  }
  Memory allocate_pinned(int64_t bytes) override { return allocate(bytes); }
  void to_device(const std::byte* /*from*/, std::byte* /*to*/, int64_t /*bytes*/) override {}
  void to_host(const std::byte* /*from*/, std::byte* /*to*/, int64_t /*bytes*/) override {}
  void synchronize() override {}

  std::vector<Entry> load(std::span<const weft::detail::cuda::KernelSource> kernels) override {
    return std::vector<Entry>(kernels.size());
  }
  void launch(Entry /*kernel*/, int64_t /*blocks*/, std::span<const int64_t> /*words*/) override {}
  int64_t gemm_workspace_bytes() const override { return kAlignment; }
  bool takes_epilogue(const weft::detail::cuda::GemmCall& /*call*/) override { return true; }
  void gemm(const weft::detail::cuda::GemmCall& /*call*/) override {}
  std::shared_ptr<weft::detail::cuda::DnnPlan> plan(
      const weft::detail::cuda::DnnCall& /*call*/) override {
    return nullptr;
  }
  int64_t sum(DType /*dtype*/, const std::byte* /*in*/, int64_t /*count*/, std::byte* /*out*/,
              std::span<std::byte> /*workspace*/) override {
    return 1;
  }
  int64_t sort(const weft::detail::cuda::SortCall& /*call*/,
               std::span<std::byte> /*space*/) override {
    return 1;
  }
  void running_sums(DType /*dtype*/, const std::byte* /*in*/, int64_t /*lines*/, int64_t /*length*/,
                    std::byte* /*out*/) override {}
  weft::detail::cuda::Network& network(weft::detail::Team& /*team*/) override {
    throw weft::Error("an idle GPU has no other ranks");
  }

  std::function<void()> capture(const std::function<void()>& work) override {
    work();
    return [] {};
  }
  double seconds_of(const std::function<void()>& work) override {
    work();
    return 0;
  }
};

}  // namespace bench
