#include <weft/runtime/cuda/stage_writer.h>
#include <weft/runtime/ir/loop_nest.h>
#include <weft/runtime/ir/stage_builder.h>

namespace weft::detail::cuda {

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
  const Lanes lanes = lanes_for(views, nest.rank() - 1, program);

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
