#include <weft/graph/term.h>
#include <weft/runtime/cuda/stage_writer.h>

#include <algorithm>

namespace weft::detail::cuda {
namespace {

using Kind = Instruction::Kind;

bool moves_in_packs(const View& view, const Lanes& lanes, const Program& program) {
  if (lanes.count == 1 || view.strides[lanes.axis] != 1 || !program.is_aligned(view, lanes.count))
    return false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (axis != lanes.axis && view.strides[axis] % lanes.count != 0) return false;
  }
  return true;
}

class StageWriter {
 public:
  StageWriter(KernelWriter& out, Coordinates at, const Lanes& lanes)
      : out_(out), first_(std::move(at)), each_(first_), lanes_(lanes) {
    if (lanes.count > 1) each_[lanes.axis] = fmt::format("({} + lane)", first_[lanes.axis]);
  }

  void write(const Stage& stage, const StageHooks& hooks) {
    std::vector<std::string> loaded;
    for (const View& view : stage.loads) {
      out_.note_read(view);
      const auto known = hooks.loaded.find(loaded.size());
      loaded.push_back(known != hooks.loaded.end() ? known->second : load(view));
    }
    std::vector<std::string> stored;
    std::vector<std::string> afterwards;
    for (const Store& store : stage.stores) stored.push_back(place_for(store.view, afterwards));

    out_.line("#pragma unroll\nfor (int lane = 0; lane < {}; ++lane) {{", lanes_.count);
    std::vector<std::string> names;
    for (const Instruction& instruction : stage.code) {
      const std::string value = instruction.kind == Kind::load   ? loaded[instruction.args[0]]
                                : instruction.kind == Kind::core ? hooks.core
                                                                 : computed(instruction, names);
      names.push_back(out_.fresh('v'));
      out_.line("const {} {} = {};", instruction.dtype, names.back(), value);
    }
    for (size_t i = 0; i < stored.size(); ++i) {
      out_.line("{} = {};", stored[i], names[stage.stores[i].value]);
    }
    if (hooks.consume) hooks.consume(names);
    out_.line("}}\n{}", fmt::join(afterwards, "\n"));
  }

 private:
  std::string pack_at(const View& view) {
    return fmt::format("*(Pack<{}, {}>*)&{}", view.dtype, lanes_.count, out_.element(view, first_));
  }

  std::string load(const View& view) {
    if (out_.program().buffers[view.buffer].kind == Buffer::Kind::iota) {
      const std::string start = out_.word(view.offset);
      return fmt::format("{}({} + {})", view.dtype, start, out_.offset(view, each_));
    }
    const bool in_pack = moves_in_packs(view, lanes_, out_.program());
    if (!in_pack && lanes_.count > 1 && view.strides[lanes_.axis] != 0)
      return out_.element(view, each_);
    const std::string name = out_.fresh('l');
    out_.line("const auto {} = {};", name, in_pack ? pack_at(view) : out_.element(view, first_));
    return in_pack ? name + ".lane[lane]" : name;
  }

  std::string place_for(const View& view, std::vector<std::string>& afterwards) {
    out_.note_written(view);
    if (!moves_in_packs(view, lanes_, out_.program())) return out_.element(view, each_);
    const std::string name = out_.fresh('s');
    out_.line("Pack<{}, {}> {};", view.dtype, lanes_.count, name);
    afterwards.push_back(fmt::format("{} = {};", pack_at(view), name));
    return name + ".lane[lane]";
  }

  std::string computed(const Instruction& instruction, const std::vector<std::string>& names) {
    if (instruction.kind == Kind::constant) {
      return fmt::format("bits_as<{}>({})", instruction.dtype,
                         out_.word(static_cast<int64_t>(instruction.bits)));
    }
    std::vector<std::string> operands;
    for (const int operand : instruction.operands()) operands.push_back(names[operand]);
    if (instruction.kind == Kind::cast)
      return fmt::format("convert<{}>({})", instruction.dtype, operands[0]);
    return fmt::format("fn::{}({})", info_of(instruction.fn).name, fmt::join(operands, ", "));
  }

  KernelWriter& out_;
  Coordinates first_;
  Coordinates each_;
  Lanes lanes_;
};

}  // namespace

Lanes lanes_for(const std::vector<View*>& views, int axis, const Program& program,
                const LaneLimits& limits) {
  int64_t widest = 16 / limits.most;
  for (const View* view : views) widest = std::max(widest, size_of(view->dtype));
  const Lanes lanes{axis, 16 / widest};
  const auto gains = [&](const View* view) {
    return (limits.allows_a_rest || view->dims[axis] % lanes.count == 0) &&
           moves_in_packs(*view, lanes, program);
  };
  return std::ranges::any_of(views, gains) ? lanes : Lanes{axis, 1};
}

void write_stage(KernelWriter& out, const Stage& stage, const Coordinates& at, const Lanes& lanes,
                 const StageHooks& hooks) {
  StageWriter(out, at, lanes).write(stage, hooks);
}

}  // namespace weft::detail::cuda
