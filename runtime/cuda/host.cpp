// The two kinds of kernel that run on the host, on pinned copies of their operands and outputs.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/backend/routine_call.h>
#include <weft/runtime/cuda/program.h>

namespace weft::detail::cuda {
namespace {

// The view is row-major, but may repeat along some axes.
int64_t bytes_spanned(const View& view) {
  if (view.size() == 0) return 0;
  const auto [lowest, highest] = reach_of(view);
  return (highest - lowest + 1) * size_of(view.dtype);
}

template <class Work>
void emit_on_host(const Kernel& kernel, Program& program, const Work& work) {
  std::vector<Memory> memories;
  std::vector<std::byte*> copies;
  for_each_view(kernel, [&](const View& view) {
    memories.push_back(program.driver.allocate_pinned(bytes_spanned(view)));
    copies.push_back(memories.back().get());
  });
  const auto run = [&common = program.common, inputs = kernel.operands, outputs = kernel.outputs,
                    memories, copies, work](const Addresses& at) {
    auto copy = copies.begin();
    for (const View& input : inputs) {
      if (input.size() > 0) common.driver.to_host(at.of(input), *copy, bytes_spanned(input));
      ++copy;
    }
    common.check_status();
    work(copies);
    for (const View& output : outputs) {
      if (output.size() > 0) common.driver.to_device(*copy, at.of(output), bytes_spanned(output));
      ++copy;
    }
  };
  program.add(run, Program::Role::host_driven);
}

}  // namespace

void emit(const Host& /*core*/, Kernel& kernel, Program& program) {
  const auto call = std::make_shared<HostCall>(kernel);
  emit_on_host(kernel, program, [call](std::span<std::byte* const> copies) { call->run(copies); });
}

void emit(const Routine& /*core*/, Kernel& kernel, Program& program) {
  emit_on_host(kernel, program, [kernel](std::span<std::byte* const> copies) {
    run_tasks(kernel, copies, 0, count_tasks(kernel));
  });
}

}  // namespace weft::detail::cuda
