#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kChunk = 1024;

class UniformKernel final : public CpuKernel {
 public:
  explicit UniformKernel(const Kernel& kernel)
      : state_(kernel.operands[0]), out_(kernel.outputs[0]) {}

  int64_t tasks() const override { return ceil_div(out_.size(), kChunk); }

  void run(const Frame& frame) const override {
    const auto state = [&](int64_t index) { return *frame.at<uint64_t>(state_, &index); };
    const auto body = [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      const int64_t first = begin * kChunk;
      vector_loops().fill_uniform(out_.dtype, state(0), state(1), first,
                                  std::min(end * kChunk, out_.size()) - first,
                                  frame.address(out_, &first, size_of(out_.dtype)));
    };
    frame.parallel_for(tasks(), out_.size() * 16, body);
  }

 private:
  View state_;
  View out_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Uniform& /*core*/, Kernel& kernel,
                                   const Target& /*target*/) {
  return std::make_unique<UniformKernel>(kernel);
}

}  // namespace weft::detail::cpu
