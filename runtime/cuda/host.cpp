#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/cuda/program.h>

namespace weft::detail::cuda {

// The callback works on pinned copies of its operands and outputs.
void emit(const Host& /*core*/, Kernel& kernel, Program& program) {
  const auto bytes = [](const View& view) { return view.size() * size_of(view.dtype); };
  std::vector<Memory> memories;
  std::vector<std::byte*> copies;
  for_each_view(kernel, [&](const View& view) {
    memories.push_back(program.driver.allocate_pinned(bytes(view)));
    copies.push_back(memories.back().get());
  });
  const auto run_call = [&common = program.common, bytes, memories, copies,
                         call = std::make_shared<HostCall>(kernel)](const Addresses& at) {
    auto copy = copies.begin();
    for (const View& input : call->kernel().operands) {
      if (input.size() > 0) common.driver.to_host(at.of(input), *copy, bytes(input));
      ++copy;
    }
    common.check_status();
    call->run(copies);
    for (const View& output : call->kernel().outputs) {
      if (output.size() > 0) common.driver.to_device(*copy, at.of(output), bytes(output));
      ++copy;
    }
  };
  program.add(run_call, Program::Role::host_driven);
}

}  // namespace weft::detail::cuda
