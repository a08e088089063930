#include <weft/runtime/cuda/kernel_writer.h>

namespace weft::detail::cuda {

void emit(const Uniform& core, Kernel& kernel, Program& program) {
  const int64_t lanes = 16 / size_of(core.dtype);
  KernelWriter out(program);
  out.one_thread_each(ceil_div(core.count, lanes));
  out.line("const u64 key = {};", out.element(kernel.operands[0], {"0"}));
  out.line("const u64 counter = {};", out.element(kernel.operands[0], {"1"}));
  out.line("auto values = uniform_block<{}>(key, counter, item);", core.dtype);
  out.line("auto* const to = {} + item * {};", out.pointer(kernel.outputs[0]), lanes);
  out.line("const Index left = {} - item * {};", out.size(core.count), lanes);
  if (program.is_aligned(kernel.outputs[0], lanes))
    out.line("if (left >= {}) {{\n*(decltype(values)*)to = values;\nreturn;\n}}", lanes);
  out.line("#pragma unroll\nfor (int lane = 0; lane < {}; ++lane) {{", lanes);
  out.line("if (lane < left) to[lane] = values.lane[lane];\n}}");
  out.note_written(kernel.outputs[0]);
  out.launch();
}

}  // namespace weft::detail::cuda
