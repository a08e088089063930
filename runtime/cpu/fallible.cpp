// The two kernels that can end a step with an error. Both run on the calling thread.
#include <weft/graph/format.h>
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

Error blame(const Node& source, std::string_view cause) {
  return error_at(source.origin(), cause, source.op().name());
}

class CheckKernel final : public CpuKernel {
 public:
  explicit CheckKernel(Kernel kernel) : kernel_(std::move(kernel)) {}

  void run(const Frame& frame) const override {
    const int64_t count = kernel_.output->size();
    const auto* values = reinterpret_cast<int64_t*>(start_of(frame, kernel_.operands[0]));
    const std::byte* valid = start_of(frame, kernel_.operands[1]);
    const int64_t first_invalid = std::find(valid, valid + count, std::byte{0}) - valid;
    if (first_invalid < count) {
      std::string message = std::get<Check>(kernel_.core).message;
      if (const size_t gap = message.find("{}"); gap != std::string::npos) {
        message.replace(gap, 2, fmt::to_string(values[first_invalid]));
      }
      throw blame(kernel_.source, message);
    }
    std::copy_n(values, count, reinterpret_cast<int64_t*>(start_of(frame, *kernel_.output)));
  }

 private:
  Kernel kernel_;
};

class HostKernel final : public CpuKernel {
 public:
  explicit HostKernel(Kernel kernel)
      : kernel_(std::move(kernel)),
        window_(make_window(kernel_.output->dims, kernel_.output->dtype)) {
    for (const View& input : kernel_.operands)
      inputs_.push_back(make_window(input.dims, input.dtype));
  }

  void run(const Frame& frame) const override {
    for (size_t index = 0; index < inputs_.size(); ++index) {
      move_window(inputs_[index], start_of(frame, kernel_.operands[index]));
    }
    std::byte* const destination = start_of(frame, *kernel_.output);
    move_window(window_, destination);
    Tensor output = window_;
    try {
      const FloatMode mode(frame.callers_float_mode);
      std::get<Host>(kernel_.core).callback(inputs_, output);
      if (output.shape() != window_.shape() || output.dtype() != window_.dtype()) {
        fail("the callback replaced its output, {} {}, with {} {}", window_.dtype(),
             window_.shape(), output.dtype(), output.shape());
      }
    } catch (const std::exception& error) {
      throw blame(kernel_.source, error.what());
    }
    // The callback may assign a tensor of its own instead of filling ours.
    if (output.bytes().data() != destination) std::ranges::copy(output.bytes(), destination);
  }

 private:
  Kernel kernel_;
  std::vector<Tensor> inputs_;
  Tensor window_;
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
