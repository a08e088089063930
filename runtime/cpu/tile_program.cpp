#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/cpu/vector_loops.h>
#include <weft/runtime/ir/stage_builder.h>

#include <utility>

namespace weft::detail::cpu {
namespace {

using Kind = Instruction::Kind;

constexpr int64_t kRegisterBytes = 4096;
// Shorter rows would waste the vector loops, so such a tile is packed and run as one row.
constexpr int64_t kShortRow = 32;

int64_t work_of(const Instruction& instruction) {
  if (instruction.kind != Kind::apply) return 1;
  switch (instruction.fn) {
    case ScalarFn::divide:
    case ScalarFn::sqrt: return 4;
    case ScalarFn::exp:
    case ScalarFn::expm1:
    case ScalarFn::log:
    case ScalarFn::log1p:
    case ScalarFn::sin:
    case ScalarFn::cos:
    case ScalarFn::tanh:
    case ScalarFn::erf: return 10;
    case ScalarFn::tan:
    case ScalarFn::asin:
    case ScalarFn::acos:
    case ScalarFn::atan:
    case ScalarFn::sinh:
    case ScalarFn::cosh:
    case ScalarFn::asinh:
    case ScalarFn::acosh:
    case ScalarFn::atanh:
    case ScalarFn::log2:
    case ScalarFn::erfc:
    case ScalarFn::lgamma:
    case ScalarFn::atan2:
    case ScalarFn::hypot:
    case ScalarFn::pow:
    case ScalarFn::remainder: return 100;
    default: return 1;
  }
}

// What a run needs to know of a place.
struct Bound {
  Tile tile;
  int64_t first_index;  // Of an iota.
};

}  // namespace

TileLoop loop_for(const Instruction& instruction, std::span<const Instruction> code) {
  const DType operand = code[instruction.operands().back()].dtype;
  return instruction.kind == Kind::cast ? vector_loops().cast(instruction.dtype, operand)
                                        : vector_loops().function(instruction.fn, operand);
}

// Gives each value a place, and turns each instruction into a step.
class TileCompiler {
 public:
  using Place = TileProgram::Place;

  TileCompiler(TileProgram& program, const Stage& stage, const Tiling& tiling)
      : program_(program),
        stage_(stage),
        tiling_(tiling),
        end_(static_cast<int>(stage.code.size())),
        last_use_(end_, -1),
        place_of_(end_, -1) {
    bool computes = false;
    for (int value = 0; value < end_; ++value) {
      for (const int operand : stage.code[value].operands()) last_use_[operand] = value;
      computes = computes || !stage.code[value].operands().empty();
    }
    for (const Store& store : stage.stores) last_use_[store.value] = end_;
    if (stage.result >= 0) last_use_[stage.result] = end_;
    packed_ = computes && tiling.rows > 1 && tiling.cols < kShortRow &&
              tiling.cols == tiling.dims[tiling.col_axis];
  }

  void compile(const std::vector<Buffer>& buffers, int64_t core_stride) {
    for (int value = 0; value < end_; ++value) {
      const Instruction& instruction = stage_.code[value];
      const int64_t bytes = size_of(instruction.dtype);
      switch (instruction.kind) {
        case Kind::load: load(value, buffers); break;
        case Kind::core: place_of_[value] = add({Place::Kind::core, bytes, core_stride, 1}); break;
        case Kind::constant:
          place_of_[value] = add(
              {.kind = Place::Kind::constant, .element_bytes = bytes, .bits = instruction.bits});
          break;
        default: compute(value);
      }
    }
    if (stage_.result >= 0) {
      if (place(stage_.result).col_stride != 1) move_to_register(stage_.result);
      program_.result_ = place_of_[stage_.result];
    }
    for (const Store& store : stage_.stores) {
      if (std::ranges::count(stored_directly_, &store) == 0) {
        copy(add(memory(store.view)), place_of_[store.value]);
      }
    }
  }

 private:
  Place memory(const View& view) const {
    const int64_t col_stride = tiling_.cols == 1 ? 1 : view.strides[tiling_.col_axis];
    return {Place::Kind::memory, size_of(view.dtype), view.strides[tiling_.row_axis],
            col_stride,          view.buffer,         view.offset,
            view.strides};
  }

  bool is_dense(const Place& place) const {
    return place.col_stride == 1 && (!packed_ || place.row_stride == tiling_.cols);
  }

  bool is_uniform(const Place& place) const {
    return place.col_stride == 0 && (!packed_ || place.row_stride == 0);
  }

  bool is_one_row(std::span<const int> places) const {
    return std::ranges::all_of(places, [&](int index) {
      const Place& place = program_.places_[index];
      return place.row_stride == place.col_stride * tiling_.cols;
    });
  }

  const View* loaded_view(int value) const {
    const Instruction& instruction = stage_.code[value];
    return instruction.kind == Kind::load ? &stage_.loads[instruction.args[0]] : nullptr;
  }

  void load(int value, const std::vector<Buffer>& buffers) {
    const View& view = *loaded_view(value);
    Place source = memory(view);
    const bool is_iota = buffers[view.buffer].kind == Buffer::Kind::iota;
    if (is_iota) source.kind = Place::Kind::iota;
    place_of_[value] = add(std::move(source));
    const auto overwrites = [&](const Store& store) { return store.view.buffer == view.buffer; };
    if (is_iota || (last_use_[value] == end_ && std::ranges::any_of(stage_.stores, overwrites))) {
      move_to_register(value);
    }
  }

  void compute(int value) {
    const Instruction& instruction = stage_.code[value];
    const std::span<const int> operands = instruction.operands();
    for (size_t i = operands.size(); i-- > 0;) {
      const bool may_be_uniform = i > 0 || (operands.size() == 2 && is_dense(place(operands[1])));
      const Place& operand = place(operands[i]);
      if (!is_dense(operand) && !(may_be_uniform && is_uniform(operand))) {
        move_to_register(operands[i]);
      }
    }
    TileProgram::Step step{loop_for(instruction, stage_.code), {}, false};
    for (size_t i = 0; i < operands.size(); ++i) step.places[i + 1] = place_of_[operands[i]];
    for (const int operand : operands) {
      if (last_use_[operand] != value || place(operand).kind != Place::Kind::scratch) continue;
      if (std::ranges::count(free_, place_of_[operand]) == 0) free_.push_back(place_of_[operand]);
    }
    step.places[0] = place_of_[value] = destination_for(value);
    const bool absorbs = absorb_product(value, step);
    step.as_one_row = is_one_row(std::span(step.places).first(operands.size() + (absorbs ? 2 : 1)));
    last_computed_ = value;
    program_.steps_.push_back(step);
    program_.work_ += work_of(instruction);
  }

  // Takes the previous step into `sum`, if that made a product which nothing else needs.
  bool absorb_product(int value, TileProgram::Step& sum) {
    const Instruction& addition = stage_.code[value];
    const int product = last_computed_;
    if (addition.kind != Kind::apply || addition.fn != ScalarFn::add || product < 0 ||
        last_use_[product] != value || addition.args[0] == addition.args[1]) {
      return false;
    }
    const Instruction& made = stage_.code[product];
    const TileLoop loop =
        made.kind == Kind::apply ? vector_loops().product_sum(made.fn, made.dtype) : nullptr;
    auto [out, a, b, unused] = program_.steps_.back().places;
    if (program_.places_[a].col_stride == 0 && stage_.code[product].fn != ScalarFn::chain)
      std::swap(a, b);
    if (loop == nullptr || program_.places_[a].col_stride == 0) return false;
    sum = {loop, {sum.places[0], a, b, sum.places[addition.args[0] == product ? 2 : 1]}, false};
    program_.steps_.pop_back();
    return true;
  }

  // The value's own place in memory, unless that still holds something that is read later.
  int destination_for(int value) {
    for (const Store& store : stage_.stores) {
      if (store.value != value || !is_dense(memory(store.view))) continue;
      bool still_read = false;
      for (int other = 0; other < end_; ++other) {
        const View* view = loaded_view(other);
        if (view != nullptr && view->buffer == store.view.buffer && last_use_[other] > value) {
          still_read = true;
        }
      }
      if (still_read) continue;
      stored_directly_.push_back(&store);
      return add(memory(store.view));
    }
    return take_register(size_of(stage_.code[value].dtype));
  }

  void move_to_register(int value) {
    const int target = take_register(place(value).element_bytes);
    copy(target, std::exchange(place_of_[value], target));
  }

  void copy(int to, int from) {
    const Place& source = program_.places_[from];
    const auto loop = source.kind == Place::Kind::iota ? vector_loops().iota : vector_loops().copy;
    program_.steps_.push_back(
        {loop(source.element_bytes), {to, from}, is_one_row(std::array{to, from})});
    program_.work_ += 2;
    last_computed_ = -1;
  }

  int take_register(int64_t element_bytes) {
    const auto fits = [&](int free) {
      return program_.places_[free].element_bytes == element_bytes;
    };
    if (const auto found = std::ranges::find_if(free_, fits); found != free_.end()) {
      const int taken = *found;
      free_.erase(found);
      return taken;
    }
    const int64_t offset = program_.table_offset_;
    // The gap keeps registers from sharing the low bits of their addresses, which stalls loads.
    program_.table_offset_ +=
        round_up(tiling_.rows * tiling_.cols * element_bytes) + 5 * kAlignment;
    return add({Place::Kind::scratch, element_bytes, tiling_.cols, 1, -1, offset});
  }

  int add(Place place) {
    program_.places_.push_back(std::move(place));
    return static_cast<int>(program_.places_.size()) - 1;
  }

  const Place& place(int value) const { return program_.places_[place_of_[value]]; }

  TileProgram& program_;
  const Stage& stage_;
  const Tiling& tiling_;
  const int end_;
  bool packed_;
  int last_computed_ = -1;  // The value that the latest step made, unless that is a copy.
  std::vector<int> last_use_;
  std::vector<int> place_of_;
  std::vector<int> free_;
  std::vector<const Store*> stored_directly_;
};

int64_t TileProgram::capacity(const Stage& stage) {
  int64_t widest = 4;
  for (const Instruction& instruction : stage.code) {
    widest = std::max(widest, size_of(instruction.dtype));
  }
  return kRegisterBytes / widest;
}

TileProgram::TileProgram(Stage stage, const Tiling& tiling, const std::vector<Buffer>& buffers,
                         int64_t core_stride)
    : cols_(tiling.cols) {
  expand_additions(stage, buffers);
  TileCompiler(*this, stage, tiling).compile(buffers, core_stride);
  scratch_bytes_ = table_offset_ + round_up(std::ssize(places_) * int64_t{sizeof(Bound)});
}

Tile TileProgram::run(const Frame& frame, std::byte* scratch, const Index& index, int64_t rows,
                      int64_t cols, std::byte* core) const {
  auto* const table = reinterpret_cast<Bound*>(scratch + table_offset_);
  Bound* bound = table;
  for (const Place& place : places_) {
    int64_t offset = place.offset;
    for (size_t axis = 0; axis < place.strides.size(); ++axis) {
      offset += index[axis] * place.strides[axis];
    }
    std::byte* data = nullptr;
    switch (place.kind) {
      case Place::Kind::memory:
        data = frame.buffers[place.buffer] + offset * place.element_bytes;
        break;
      case Place::Kind::iota:
        bound->first_index = offset;
        data = reinterpret_cast<std::byte*>(&bound->first_index);
        break;
      case Place::Kind::constant:
        data = reinterpret_cast<std::byte*>(const_cast<uint64_t*>(&place.bits));
        break;
      case Place::Kind::core: data = core; break;
      case Place::Kind::scratch: data = scratch + offset; break;
    }
    bound++->tile = {data, place.row_stride, place.col_stride};
  }
  for (const auto& [loop, places, is_one_row] : steps_) {
    const bool as_one_row = is_one_row && cols == cols_;
    loop(table[places[0]].tile, table[places[1]].tile, table[places[2]].tile, table[places[3]].tile,
         as_one_row ? 1 : rows, as_one_row ? rows * cols : cols);
  }
  return result_ >= 0 ? table[result_].tile : Tile{};
}

}  // namespace weft::detail::cpu
