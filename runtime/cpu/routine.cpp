#include <weft/runtime/backend/routine_call.h>
#include <weft/runtime/cpu/cpu_kernel.h>

#include <algorithm>
#include <atomic>

namespace weft::detail::cpu {
namespace {

class RoutineKernel final : public CpuKernel {
 public:
  RoutineKernel(const HostRoutine& call, const Kernel& kernel)
      : kernel_(kernel), tasks_(count_tasks(kernel)) {
    const int64_t items = tasks_ / call.pieces;
    work_ = static_cast<int64_t>(std::min(call.work * static_cast<double>(items), 0x1p56));
  }

  int64_t tasks() const override { return tasks_; }

  void run(const Frame& frame) const override {
    std::array<std::byte*, RoutineTask::kMostViews> starts{};
    auto start = starts.begin();
    for_each_view(kernel_, [&](const View& view) { *start++ = frame.start_of(view); });
    std::atomic<bool> lacked_memory = false;
    frame.parallel_for(tasks(), work_, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      try {
        run_tasks(kernel_, starts, begin, end);
      } catch (const std::bad_alloc&) {
        lacked_memory = true;
      }
    });
    if (lacked_memory) throw std::bad_alloc();
  }

 private:
  Kernel kernel_;
  int64_t tasks_;
  int64_t work_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Routine& core, Kernel& kernel, const Target& /*target*/) {
  return std::make_unique<RoutineKernel>(core.call, kernel);
}

}  // namespace weft::detail::cpu
