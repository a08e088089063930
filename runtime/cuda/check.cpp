#include <weft/runtime/cuda/kernel_writer.h>

namespace weft::detail::cuda {

// One launch finds the first invalid element, and a second reports it in the Status.
void emit(const Check& /*core*/, Kernel& kernel, Program& program) {
  KernelWriter find(program);
  find.one_thread_each(kernel.outputs[0].size());
  find.line("const i64 value = {}[item];", find.pointer(kernel.operands[0]));
  find.line("{}[item] = value;", find.pointer(kernel.outputs[0]));
  find.line("if ({}[item]) return;", find.pointer(kernel.operands[1]));
  find.line("atomicMin((u64*){} + 2, u64(item));", find.pointer(program.status()));
  for (const View& view : kernel.operands) find.note_read(view);
  find.note_written(kernel.outputs[0]);
  find.launch();

  KernelWriter report(program);
  report.one_thread_each(1);
  report.line("i64* const status = {};\nif (status[2] < 0) return;",
              report.pointer(program.status()));
  report.line("status[1] = {}[status[2]];", report.pointer(kernel.operands[0]));
  report.line("status[0] = {};", report.word(std::ssize(program.common.checks) + 1));
  report.launch();
  program.common.checks.push_back(std::move(kernel));
}

}  // namespace weft::detail::cuda
