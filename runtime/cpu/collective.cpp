#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {
namespace {

class CollectiveKernel final : public CpuKernel {
 public:
  CollectiveKernel(Kernel kernel, Channel& channel)
      : kernel_(std::move(kernel)), channel_(channel) {}

  void run(const Frame& frame) const override {
    if (kernel_.is<Await>()) return channel_.finish_oldest();
    const View& data = kernel_.outputs[0];
    const View& scratch = kernel_.outputs[1];
    channel_.start({frame.buffers[data.buffer], frame.buffers[scratch.buffer], data.dtype,
                    data.size() / channel_.place().ranks, std::get<Collective>(kernel_.core).root});
  }

 private:
  Kernel kernel_;
  Channel& channel_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Collective& /*core*/, Kernel& kernel,
                                   const Target& target) {
  return std::make_unique<CollectiveKernel>(std::move(kernel), target.team->channel());
}

std::unique_ptr<CpuKernel> prepare(const Await& /*core*/, Kernel& kernel, const Target& target) {
  return std::make_unique<CollectiveKernel>(std::move(kernel), target.team->channel());
}

}  // namespace weft::detail::cpu
