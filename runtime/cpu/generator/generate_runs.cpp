#include <weft/runtime/cpu/generator/generate_runs.h>
#include <weft/runtime/cpu/generator/lane_builder.h>

namespace weft::detail::cpu {
namespace {

bool can_compute(const Instruction& instruction, const Stage& stage) {
  return LaneBuilder::can_compute(instruction, stage.code[instruction.operands().back()].dtype);
}

class RunGenerator {
 public:
  RunGenerator(const TileSteps& program, const Stage& stage, int64_t cols, CodeStore& store)
      : old_(program),
        stage_(stage),
        store_(store),
        wastes_lanes_(cols < kShortRow && cols % store.lanes() != 0),
        renamed_(program.places.size(), -1) {}

  TileSteps generate() {
    for (size_t first = 0, end = 0; first < old_.steps.size(); first = end) {
      end = first + 1;
      while (end < old_.steps.size() && belong_together(old_.steps[first], old_.steps[end])) ++end;
      add_run(first, end);
    }
    new_.result = old_.result < 0 ? -1 : keep(old_.result);
    new_.work = old_.work;
    return std::move(new_);
  }

  std::optional<LaneProgram> whole() const {
    if (!std::ranges::all_of(old_.steps, [&](const TileStep& step) { return can_take(step); }))
      return std::nullopt;
    LaneProgram lanes = lanes_of(0, old_.steps.size());
    return store_.can_add(lanes) ? std::optional(std::move(lanes)) : std::nullopt;
  }

 private:
  using PlaceKind = TilePlace::Kind;

  bool can_take(const TileStep& step) const {
    const auto can_read = [&](int index) {
      const TilePlace& place = old_.places[index];
      return place.kind != PlaceKind::iota && place.element_bytes <= 4 &&
             (place.col_stride == 0 || place.col_stride == 1);
    };
    return old_.places[step.places[0]].col_stride == 1 &&
           std::ranges::all_of(step.places_read(), can_read) &&
           (step.value < 0 || can_compute(stage_.code[step.value], stage_));
  }

  bool belong_together(const TileStep& first, const TileStep& later) const {
    return can_take(first) && can_take(later) &&
           (!wastes_lanes_ || first.as_one_row == later.as_one_row);
  }

  void add_run(size_t first, size_t end) {
    if (end == first + 1) {
      TileStep step = old_.steps[first];
      for (int index = 0; index <= step.operands; ++index)
        step.places[index] = keep(step.places[index]);
      return new_.steps.push_back(step);
    }
    LaneProgram lanes = lanes_of(first, end);
    if (!store_.can_add(lanes)) {
      add_run(first, (first + end) / 2);
      return add_run((first + end) / 2, end);
    }
    for (LanePointer& pointer : lanes.pointers) pointer.tile = keep(pointer.tile);
    const bool as_one_row = std::all_of(&old_.steps[first], old_.steps.data() + end,
                                        std::mem_fn(&TileStep::as_one_row));
    new_.steps.push_back({nullptr, {}, 0, as_one_row, -1, store_.add(std::move(lanes))});
  }

  // Its pointers still have the old numbers of their places. An operand in memory is read again by
  // each step that needs it, which leaves the registers to what is computed.
  LaneProgram lanes_of(size_t first, size_t end) const {
    LaneBuilder builder;
    std::vector<int> held(old_.places.size(), -1);
    const auto read = [&](int index) {
      const TilePlace& place = old_.places[index];
      if (held[index] >= 0) return held[index];
      return place.kind == PlaceKind::constant
                 ? builder.stored_constant(place.bits, place.element_bytes)
                 : builder.load(access_to(index, builder.program().pointers));
    };
    for (size_t index = first; index < end; ++index) {
      const TileStep& step = old_.steps[index];
      std::array<int, 3> args{};
      std::ranges::transform(step.places_read(), args.begin(), read);
      const int output = step.places[0];
      held[output] = step.value < 0 ? args[0] : builder.compute(stage_.code[step.value], args);
      if (is_needed_outside(index, end))
        builder.store(access_to(output, builder.program().pointers), held[output]);
    }
    builder.program().prune();
    return std::move(builder.program());
  }

  // Whether what a step writes is read from its place once the steps before `end` have run.
  bool is_needed_outside(size_t writer, size_t end) const {
    const int place = old_.steps[writer].places[0];
    if (old_.places[place].kind != PlaceKind::scratch) return true;
    for (size_t index = writer + 1; index < old_.steps.size(); ++index) {
      const TileStep& step = old_.steps[index];
      if (index >= end && std::ranges::count(step.places_read(), place) > 0) return true;
      if (step.places[0] == place) return false;
    }
    return place == old_.result;
  }

  // Places that move together, as the windows of a convolution do, share a pointer.
  LaneAccess access_to(int index, std::vector<LanePointer>& pointers) const {
    constexpr int64_t kFarthest = 1 << 28;
    const TilePlace& place = old_.places[index];
    const auto serves = [&](const LanePointer& pointer) {
      const TilePlace& other = old_.places[pointer.tile];
      return pointer.tile == index ||
             (place.kind == PlaceKind::memory && other.buffer == place.buffer &&
              other.strides == place.strides && std::abs(other.offset - place.offset) < kFarthest);
    };
    const auto pointer = std::ranges::find_if(pointers, serves) - pointers.begin();
    if (pointer == std::ssize(pointers))
      pointers.push_back({index, place.row_stride * place.element_bytes});
    const int64_t distance = place.offset - old_.places[pointers[pointer].tile].offset;
    return {static_cast<int>(pointer), static_cast<int>(distance * place.element_bytes),
            static_cast<int>(place.element_bytes), place.col_stride == 0};
  }

  int keep(int place) {
    if (renamed_[place] < 0) {
      renamed_[place] = static_cast<int>(new_.places.size());
      new_.places.push_back(old_.places[place]);
    }
    return renamed_[place];
  }

  const TileSteps& old_;
  const Stage& stage_;
  CodeStore& store_;
  const bool wastes_lanes_;  // Unless a tile runs as one row.
  std::vector<int> renamed_;
  TileSteps new_;
};

}  // namespace

bool can_generate(const Stage& stage) {
  return std::ranges::all_of(stage.code, [&](const Instruction& instruction) {
    return instruction.operands().empty() || can_compute(instruction, stage);
  });
}

void generate_runs(TileSteps& program, const Stage& stage, int64_t cols, CodeStore& store) {
  program = RunGenerator(program, stage, cols, store).generate();
}

std::optional<LaneProgram> as_one_program(const TileSteps& program, const Stage& stage,
                                          CodeStore& store) {
  return RunGenerator(program, stage, stage.dims.back(), store).whole();
}

}  // namespace weft::detail::cpu
