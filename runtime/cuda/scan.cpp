#include <weft/runtime/cuda/kernel_writer.h>
#include <weft/runtime/ir/loop_nest.h>

namespace weft::detail::cuda {
namespace {

// From here on a line is worth a block of its own.
constexpr int64_t kShortestLineForCub = 256;

bool is_all_ones(const View& view, const std::vector<Buffer>& buffers) {
  const Buffer& buffer = buffers[view.buffer];
  return buffer.kind == Buffer::Kind::constant && buffer.count == 1 &&
         buffer.value.item<double>() == 1;
}

}  // namespace

void emit(const Scan& core, Kernel& kernel, Program& program) {
  View& scale = kernel.operands[0];
  View& shift = kernel.operands[1];
  View& result = kernel.outputs[0];
  const int64_t length = result.dims[core.axis];
  const int64_t lines = result.size() / length;
  if (is_all_ones(scale, program.buffers) && length >= kShortestLineForCub &&
      result.strides[core.axis] == 1 && program.is_disposable(result)) {
    const View terms = shift.is_contiguous() ? shift : result;
    if (terms != shift) emit_map(copy_kernel(shift, terms, {}).after, program);
    program.add(
        [=, &driver = program.driver](const Addresses& at) {
          driver.running_sums(result.dtype, at.of(terms), lines, length, at.of(result));
        },
        {.bytes = 2 * bytes_behind(result, program.buffers)});
    return;
  }

  // A thread for each line.
  std::vector<bool> scanned(result.rank());
  scanned[core.axis] = true;
  LoopNest nest({&scale, &shift, &result}, result, scanned);
  if (nest.axes(true).empty()) nest.add_axis(true);
  KernelWriter out(program);
  out.one_thread_each(lines);
  Coordinates at(nest.rank());
  out.split("item", nest.dims(), nest.axes(false), at);
  at[nest.axes(true)[0]] = "step";
  const DType running = is_float(result.dtype) ? DType::f64 : DType::i64;
  out.line("{} value = 0;\nfor (Index step = 0; step < {}; ++step) {{", running, out.size(length));
  out.line("const {} scale = {};", running, out.element(scale, at));
  out.line("const {} shift = {};", running, out.element(shift, at));
  out.line("value = step == 0 ? shift : fn::add(fn::multiply(scale, value), shift);");
  out.line("{} = {}(value);\n}}", out.element(result, at), result.dtype);
  for (const View& view : {scale, shift}) out.note_read(view);
  out.note_written(result);
  out.launch();
}

}  // namespace weft::detail::cuda
