// Estimates the GPU's two real models from their plans, with no GPU. It fails if one is too far
// from a perfectly fused step, or if cuDNN would decline any of its calls on an A100 or an H100,
// or if a kernel spills registers.
// usage: weft_bench_estimate [WORKLOAD]      With a name, it lists that plan's kernels too.
#include <weft/runtime/cuda/compiler.h>
#include <weft/runtime/cuda/cuda_backend.h>

#include <regex>

#include "gpu/described_gpus.h"
#include "gpu/estimate.h"
#include "gpu/idle_driver.h"
#include "workload.h"

namespace {

using namespace weft;
using namespace weft::detail::cuda;

constexpr double kMostOverIdeal = 1.3;
constexpr int64_t kMostLaunches = 1000;

struct Findings {
  bench::Estimate estimate;
  int planned_calls = 0;
  int declined_calls = 0;
  int64_t kernels = 0;
  int64_t spilling_kernels = 0;
};

class IdlePlan final : public DnnPlan {
 public:
  explicit IdlePlan(int64_t workspace_bytes) : workspace_bytes_(workspace_bytes) {}

  int64_t workspace_bytes() const override { return workspace_bytes_; }
  void run(std::span<std::byte* const> /*tensors*/, std::byte* /*workspace*/) override {}

 private:
  int64_t workspace_bytes_;
};

// A profile on it has the estimated time of each kernel.
class EstimatingDriver final : public bench::IdleDriver {
 public:
  explicit EstimatingDriver(Findings& findings) : findings_(findings) {}

  std::shared_ptr<DnnPlan> plan(const DnnCall& call) override {
    const std::shared_ptr<DnnPlan> real = h100_->plan(call);
    const bool is_taken = real != nullptr && a100_->plan(call) != nullptr;
    ++(is_taken ? findings_.planned_calls : findings_.declined_calls);
    if (!is_taken) return nullptr;
    if (!std::holds_alternative<detail::library::AttentionGradients>(call.call))
      return std::make_shared<IdlePlan>(real->workspace_bytes());
    // To be deterministic, cuDNN keeps the gradients at all scores.
    const View& q = call.tensors[0];
    const int64_t scores = q.size() / q.dims[3] * call.tensors[1].dims[2];
    return std::make_shared<IdlePlan>(scores * size_of(q.dtype));
  }

  std::vector<Entry> load(std::span<const KernelSource> kernels) override {
    std::string text;
    for (const KernelSource& kernel : kernels) text += kernel.text;
    const std::string log = compile(text, bench::kH100.architecture).log;
    const std::regex spill("[1-9][0-9]* bytes spill stores");
    findings_.kernels += std::ssize(kernels);
    findings_.spilling_kernels +=
        std::distance(std::sregex_iterator(log.begin(), log.end(), spill), {});
    return IdleDriver::load(kernels);
  }

  void expect(const Effort& effort) override { findings_.estimate.add(effort); }

  double seconds_of(const std::function<void()>& work) override {
    const double before = findings_.estimate.seconds;
    work();
    return findings_.estimate.seconds - before;
  }

 private:
  Findings& findings_;
  std::unique_ptr<Cudnn> h100_ = bench::kH100.cudnn();
  std::unique_ptr<Cudnn> a100_ = bench::kA100.cudnn();
};

void print_estimate(const char* what, const bench::Estimate& estimate) {
  fmt::print("  {:16} {:4} launches {:5.1f} GB {:6.2f} TFLOP {:5.1f} ms\n", what, estimate.launches,
             estimate.bytes / 1e9, estimate.tensor_core_flops / 1e12, estimate.seconds * 1e3);
}

bool is_near_its_ideal(const bench::Workload& workload, const bench::IdealStep& ideal, bool lists) {
  Findings findings;
  const Device device = detail::make_device(
      [&](int /*threads*/) { return make_backend(std::make_unique<EstimatingDriver>(findings)); });
  Executor executor({.device = device});
  const std::vector<Tensor> feeds = workload.make_feeds();
  const Function step = workload.compile_for(executor, feeds);
  step(feeds);
  const bench::Estimate estimate = findings.estimate;
  if (lists) fmt::print("{}\n{}", step.describe_plan(feeds), step.profile(feeds, 1).table());

  const double ratio = estimate.seconds / ideal.whole.seconds;
  fmt::print("{}: {:.2f} times a perfectly fused step, in an arena of {:.1f} GB\n", workload.name,
             ratio, static_cast<double>(step.stats().arena_bytes) / 1e9);
  print_estimate("the plan", estimate);
  print_estimate("perfectly fused", ideal.whole);
  print_estimate("products alone", ideal.products);
  fmt::print("  cuDNN takes {} kinds of call, and declines {}\n", findings.planned_calls,
             findings.declined_calls);
  fmt::print("  NVRTC compiles {} kernels, of which {} spill registers\n", findings.kernels,
             findings.spilling_kernels);
  return findings.spilling_kernels == 0 && ratio <= kMostOverIdeal &&
         estimate.launches < kMostLaunches && findings.planned_calls > 0 &&
         findings.declined_calls == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, bench::IdealStep> ideals{
      {"gpt2_gpu", bench::perfectly_fused_gpt2()},
      {"resnet18_gpu", bench::perfectly_fused_resnet18()}};
  try {
    if (argc > 1 && !ideals.contains(argv[1]))
      throw Error("the workloads are gpt2_gpu and resnet18_gpu");
    bool are_near = true;
    for (const bench::Workload& workload : bench::gpu_sizes()) {
      if (argc > 1 && workload.name != argv[1]) continue;
      are_near = is_near_its_ideal(workload, ideals.at(workload.name), argc > 1) && are_near;
    }
    if (!are_near) throw Error("a model misses its bounds");
  } catch (const Error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
