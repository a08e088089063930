#include <weft/runtime/cuda/stage_writer.h>
#include <weft/runtime/ir/loop_nest.h>
#include <weft/runtime/ir/stage_builder.h>

namespace weft::detail::cuda {
namespace {

constexpr int64_t kSquareSide = 32;
constexpr size_t kMostSquares = 4;

// Whether the view lies along `axis` in memory, while neighbouring threads go along the last.
bool is_turned(const View& view, int axis, const Program& program) {
  return program.buffers[view.buffer].kind != Buffer::Kind::iota && view.strides[axis] == 1 &&
         std::abs(view.strides.back()) > 1 &&
         std::min(view.dims[axis], view.dims.back()) >= kSquareSide / 2;
}

std::optional<int> turned_axis(const Stage& stage, const Program& program) {
  for (const View& load : stage.loads) {
    for (int axis = 0; axis + 1 < load.rank(); ++axis) {
      if (is_turned(load, axis, program)) return axis;
    }
  }
  return std::nullopt;
}

// A block takes a square. It reads each turned load along `down` into shared memory, and then runs
// the stage along the last axis.
void emit_in_squares(const Stage& stage, const LoopNest& nest, int down, Program& program) {
  const int across = nest.rank() - 1;
  Extents squares = nest.dims();
  for (const int axis : {down, across}) squares[axis] = ceil_div(squares[axis], kSquareSide);
  KernelWriter out(program);
  out.size(element_count(squares) * kSquareSide * kSquareSide);
  Coordinates square(nest.rank());
  out.split("Index(block)", squares, nest.axes(false), square);
  out.line("const int x = int(threadIdx.x) % {};", kSquareSide);
  // Opens a loop over the square, in which `x` runs along one of its sides.
  const auto open_loop = [&](int along_x, int along_y) {
    Coordinates at = square;
    at[along_x] = fmt::format("({} * {} + x)", square[along_x], kSquareSide);
    at[along_y] = fmt::format("({} * {} + y)", square[along_y], kSquareSide);
    out.line("for (int y = int(threadIdx.x) / {0}; y < {0}; y += kBlockThreads / {0}) {{",
             kSquareSide);
    for (const int axis : {down, across})
      out.line("if ({} >= {}) continue;", at[axis], out.size(nest.dims()[axis]));
    return at;
  };

  StageHooks hooks;
  for (size_t index = 0; index < stage.loads.size(); ++index) {
    const View& load = stage.loads[index];
    if (!is_turned(load, down, program) || hooks.loaded.size() == kMostSquares) continue;
    const std::string name = out.fresh('t');
    // The spare column spreads a row and a column alike over the banks.
    out.line("__shared__ {} {}[{}][{}];", load.dtype, name, kSquareSide, kSquareSide + 1);
    const Coordinates at = open_loop(down, across);
    out.line("{}[y][x] = {};\n}}", name, out.element(load, at));
    hooks.loaded[index] = name + "[x][y]";
  }
  out.line("__syncthreads();");
  write_stage(out, stage, open_loop(across, down), {}, hooks);
  out.line("}}");
  out.launch(element_count(squares));
}

}  // namespace

void emit_map(Stage stage, Program& program, const View& core) {
  for (Instruction& instruction : stage.code) {
    if (instruction.kind != Instruction::Kind::core) continue;
    instruction = {
        Instruction::Kind::load, instruction.dtype, {}, {static_cast<int>(stage.loads.size())}};
    stage.loads.push_back(*core.reshape(stage.dims));
  }
  expand_additions(stage, program.buffers);
  const std::vector<View*> views = views_of(stage);
  LoopNest nest(views, stage.stores[0].view);
  if (nest.rank() == 0) nest.add_axis(false);
  if (const std::optional<int> down = turned_axis(stage, program))
    return emit_in_squares(stage, nest, *down, program);
  // All lanes of all loads are in registers at once.
  const int64_t most_lanes = stage.loads.size() > 16 ? 2 : 8;
  const Lanes lanes = lanes_for(views, nest.rank() - 1, program, {.most = most_lanes});

  KernelWriter out(program);
  out.size(element_count(nest.dims()));
  out.one_thread_each(element_count(nest.dims()) / lanes.count);
  Coordinates at(nest.rank());
  out.split(fmt::format("item * {}", lanes.count), nest.dims(), nest.axes(false), at);
  write_stage(out, stage, at, lanes);
  out.launch();
}

void emit(const Map& /*core*/, Kernel& kernel, Program& program) {
  emit_map(std::move(kernel.after), program);
}

}  // namespace weft::detail::cuda
