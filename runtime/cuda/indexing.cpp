#include <weft/runtime/cuda/kernel_writer.h>
#include <weft/runtime/ir/loop_nest.h>

#include <bit>
#include <utility>

namespace weft::detail::cuda {
namespace {

constexpr int kBitsOfASortingPass = 8;

// Merged axes, in row-major order.
LoopNest nest_of(const std::vector<View*>& views, const Extents& dims,
                 const std::vector<bool>& marked) {
  LoopNest nest(views, View::contiguous(-1, DType::u8, dims), marked);
  nest.ensure_both_kinds();
  return nest;
}

int64_t count_along(const LoopNest& nest, bool marked) {
  int64_t count = 1;
  for (const int axis : nest.axes(marked)) count *= nest.dims()[axis];
  return count;
}

}  // namespace

void emit(const Gather& core, Kernel& kernel, Program& program) {
  View& source = kernel.operands[0];
  View& indices = kernel.operands[1];
  View& result = kernel.outputs[0];
  const int64_t stride = std::exchange(source.strides[core.axis], 0);
  const LoopNest nest = nest_of({&result, &indices, &source}, result.dims, {});
  KernelWriter out(program);
  out.one_thread_each(result.size());
  Coordinates at(nest.rank());
  out.split("item", nest.dims(), nest.axes(false), at);
  out.line("const i64 index = {};", out.element(indices, at));
  out.line("const auto* const start = &{};", out.element(source, at));
  out.line("const auto value = start[index * {}];", out.word(stride));
  out.line("{} = value;", out.element(result, at));
  // It reads as much of the source as it writes.
  for (const View& view : {indices, result}) out.note_read(view);
  out.note_written(result);
  out.launch();
}

// Atomic additions would land in any order. Instead the indices are sorted by where they point,
// and one thread applies all updates of a place, in the order that the CPU does.
void emit(const Scatter& core, Kernel& kernel, Program& program) {
  View& indices = kernel.operands[0];
  View& updates = kernel.operands[1];
  View& target = kernel.outputs[0];
  const int64_t stride = std::exchange(target.strides[core.axis], 0);
  // Along the other axes the index stays the same, as it does along a row of an embedding.
  std::vector<bool> picks(indices.rank());
  for (int axis = 0; axis < indices.rank(); ++axis)
    picks[axis] = axis == core.axis || indices.strides[axis] != 0;
  const LoopNest nest = nest_of({&updates, &indices, &target}, updates.dims, picks);
  const int64_t count = count_along(nest, true);
  const View keys = program.temporary({count}, DType::i64);
  const View numbers = program.temporary({count}, DType::i64);
  const View sorted_keys = program.temporary({count}, DType::i64);
  const View sorted_numbers = program.temporary({count}, DType::i64);

  KernelWriter list(program);
  list.one_thread_each(count);
  Coordinates at(nest.rank());
  list.split("item", nest.dims(), nest.axes(true), at);
  list.line("i64 key = {};", list.word(target.offset));
  list.line("key += {};", list.offset(target, at));
  list.line("const i64 index = {};", list.element(indices, at));
  list.line("key += index * {};", list.word(stride));
  list.line("{}[item] = key;", list.pointer(keys));
  list.line("{}[item] = item;", list.pointer(numbers));
  list.launch();

  Driver& driver = program.driver;
  const auto bits =
      static_cast<int>(std::bit_width(static_cast<uint64_t>(program.buffers[target.buffer].count)));
  const View workspace = program.temporary(
      {driver.sort({nullptr, nullptr, nullptr, nullptr, count, bits}, {})}, DType::u8);
  program.add(
      [=, &driver](const Addresses& of) {
        driver.sort(
            {of.of(keys), of.of(numbers), of.of(sorted_keys), of.of(sorted_numbers), count, bits},
            of.span(workspace));
      },
      {.bytes = 4 * count * int64_t{sizeof(int64_t)} * ceil_div(bits, kBitsOfASortingPass)});

  KernelWriter out(program);
  out.one_thread_each(updates.size());
  Coordinates position(2);
  out.split("item", {count, count_along(nest, false)}, {0, 1}, position);
  out.line("const i64* const keys = {};", out.pointer(sorted_keys));
  out.line("Index next = {};\nconst i64 key = keys[next];", position[0]);
  out.line("if (next > 0 && keys[next - 1] == key) return;");
  at.assign(nest.rank(), {});
  out.split(position[1], nest.dims(), nest.axes(false), at);
  target.offset = 0;
  out.line("auto& place = (&{})[key];\nauto value = place;", out.element(target, at));
  out.line("for (; next < {} && keys[next] == key; ++next) {{", out.size(count));
  out.split(fmt::format("Index({}[next])", out.pointer(sorted_numbers)), nest.dims(),
            nest.axes(true), at);
  out.line("const auto update = {};", out.element(updates, at));
  out.line("value = {};\n}}\nplace = value;",
           core.request == Write::add ? "fn::add(value, update)" : "update");
  // It reads and writes at most as much of the target as there are updates.
  for (const View& view : {sorted_keys, sorted_numbers, updates}) out.note_read(view);
  for (int pass = 0; pass < 2; ++pass) out.note_written(updates);
  out.launch();
}

}  // namespace weft::detail::cuda
