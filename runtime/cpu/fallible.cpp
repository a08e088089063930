// The two kernels that can end a step with an error. Both run on the calling thread.
#include <weft/runtime/backend/float_mode.h>
#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/cpu/cpu_kernel.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

class CheckKernel final : public CpuKernel {
 public:
  explicit CheckKernel(Kernel kernel) : kernel_(std::move(kernel)) {}

  void run(const Frame& frame) const override {
    const int64_t count = kernel_.outputs[0].size();
    const auto* values = reinterpret_cast<int64_t*>(frame.start_of(kernel_.operands[0]));
    const std::byte* valid = frame.start_of(kernel_.operands[1]);
    const int64_t first_invalid = std::find(valid, valid + count, std::byte{0}) - valid;
    if (first_invalid < count) fail_check(kernel_, values[first_invalid]);
    std::copy_n(values, count, reinterpret_cast<int64_t*>(frame.start_of(kernel_.outputs[0])));
  }

 private:
  Kernel kernel_;
};

class HostKernel final : public CpuKernel {
 public:
  explicit HostKernel(Kernel kernel)
      : addresses_(kernel.operands.size() + kernel.outputs.size()), call_(std::move(kernel)) {}

  void run(const Frame& frame) const override {
    auto address = addresses_.begin();
    for_each_view(call_.kernel(), [&](const View& view) { *address++ = frame.start_of(view); });
    const FloatMode mode(frame.callers_float_mode);
    call_.run(addresses_);
  }

 private:
  // A plan runs on one thread at a time.
  mutable std::vector<std::byte*> addresses_;
  mutable HostCall call_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Check& /*core*/, Kernel& kernel,
                                   const Target& /*target*/) {
  return std::make_unique<CheckKernel>(std::move(kernel));
}

std::unique_ptr<CpuKernel> prepare(const Host& /*core*/, Kernel& kernel, const Target& /*target*/) {
  return std::make_unique<HostKernel>(std::move(kernel));
}

}  // namespace weft::detail::cpu
