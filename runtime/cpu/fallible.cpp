// The two kernels that can end a step with an error. Both run on the calling thread.
#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/float_mode.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

// Of a contiguous view.
std::byte* start_of(const Frame& frame, const View& view) {
  return view.size() == 0 ? nullptr
                          : frame.buffers[view.buffer] + view.offset * size_of(view.dtype);
}

class CheckKernel final : public CpuKernel {
 public:
  explicit CheckKernel(Kernel kernel) : kernel_(std::move(kernel)) {}

  void run(const Frame& frame) const override {
    const int64_t count = kernel_.output->size();
    const auto* values = reinterpret_cast<int64_t*>(start_of(frame, kernel_.operands[0]));
    const std::byte* valid = start_of(frame, kernel_.operands[1]);
    const int64_t first_invalid = std::find(valid, valid + count, std::byte{0}) - valid;
    if (first_invalid < count) throw check_failure(kernel_, values[first_invalid]);
    std::copy_n(values, count, reinterpret_cast<int64_t*>(start_of(frame, *kernel_.output)));
  }

 private:
  Kernel kernel_;
};

class HostKernel final : public CpuKernel {
 public:
  explicit HostKernel(Kernel kernel) : call_(std::move(kernel)) {}

  void run(const Frame& frame) const override {
    const Kernel& kernel = call_.kernel();
    for (size_t index = 0; index < kernel.operands.size(); ++index) {
      call_.set_input(index, start_of(frame, kernel.operands[index]));
    }
    const FloatMode mode(frame.callers_float_mode);
    call_.run(start_of(frame, *kernel.output));
  }

 private:
  HostCall call_;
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
