#include <weft/runtime/cpu/tile_steps.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <utility>

namespace weft::detail::cpu {
namespace {

using Kind = Instruction::Kind;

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

// Gives each value a place, and turns each instruction into a step.
class TileCompiler {
 public:
  using Place = TilePlace;

  TileCompiler(const Stage& stage, const Tiling& tiling, bool absorbs_products)
      : stage_(stage),
        tiling_(tiling),
        absorbs_products_(absorbs_products),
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

  TileSteps compile(const std::vector<Buffer>& buffers, int64_t core_stride) {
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
      program_.result = place_of_[stage_.result];
    }
    for (const Store& store : stage_.stores) {
      if (std::ranges::count(stored_directly_, &store) == 0) {
        copy(add(memory(store.view)), place_of_[store.value]);
      }
    }
    return std::move(program_);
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
      const Place& place = program_.places[index];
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
    TileStep step{
        loop_for(instruction, stage_.code), {}, static_cast<int>(operands.size()), false, value};
    for (size_t i = 0; i < operands.size(); ++i) step.places[i + 1] = place_of_[operands[i]];
    for (const int operand : operands) {
      if (last_use_[operand] != value || place(operand).kind != Place::Kind::scratch) continue;
      if (std::ranges::count(free_, place_of_[operand]) == 0) free_.push_back(place_of_[operand]);
    }
    step.places[0] = place_of_[value] = destination_for(value);
    if (absorbs_products_) absorb_product(value, step);
    step.as_one_row = is_one_row(std::span(step.places).first(step.operands + 1));
    last_computed_ = value;
    program_.steps.push_back(step);
    program_.work += work_of(instruction);
  }

  // Takes the previous step into `sum`, if that made a product which nothing else needs.
  void absorb_product(int value, TileStep& sum) {
    const Instruction& addition = stage_.code[value];
    const int product = last_computed_;
    if (addition.kind != Kind::apply || addition.fn != ScalarFn::add || product < 0 ||
        last_use_[product] != value || addition.args[0] == addition.args[1]) {
      return;
    }
    const Instruction& made = stage_.code[product];
    const TileLoop loop =
        made.kind == Kind::apply ? vector_loops().product_sum(made.fn, made.dtype) : nullptr;
    auto [out, a, b, unused] = program_.steps.back().places;
    if (program_.places[a].col_stride == 0 && stage_.code[product].fn != ScalarFn::chain)
      std::swap(a, b);
    if (loop == nullptr || program_.places[a].col_stride == 0) return;
    sum = {loop, {sum.places[0], a, b, sum.places[addition.args[0] == product ? 2 : 1]}, 3, false};
    program_.steps.pop_back();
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
    const Place& source = program_.places[from];
    const auto loop = source.kind == Place::Kind::iota ? vector_loops().iota : vector_loops().copy;
    program_.steps.push_back(
        {loop(source.element_bytes), {to, from}, 1, is_one_row(std::array{to, from})});
    program_.work += 2;
    last_computed_ = -1;
  }

  int take_register(int64_t element_bytes) {
    const auto fits = [&](int free) {
      return program_.places[free].element_bytes == element_bytes;
    };
    if (const auto found = std::ranges::find_if(free_, fits); found != free_.end()) {
      const int taken = *found;
      free_.erase(found);
      return taken;
    }
    return add({Place::Kind::scratch, element_bytes, tiling_.cols, 1});
  }

  int add(Place place) {
    program_.places.push_back(std::move(place));
    return static_cast<int>(program_.places.size()) - 1;
  }

  const Place& place(int value) const { return program_.places[place_of_[value]]; }

  TileSteps program_;
  const Stage& stage_;
  const Tiling& tiling_;
  const bool absorbs_products_;
  const int end_;
  bool packed_;
  int last_computed_ = -1;  // The value that the latest step made, unless that is a copy.
  std::vector<int> last_use_;
  std::vector<int> place_of_;
  std::vector<int> free_;
  std::vector<const Store*> stored_directly_;
};

}  // namespace

TileLoop loop_for(const Instruction& instruction, std::span<const Instruction> code) {
  const DType operand = code[instruction.operands().back()].dtype;
  return instruction.kind == Kind::cast ? vector_loops().cast(instruction.dtype, operand)
                                        : vector_loops().function(instruction.fn, operand);
}

TileSteps tile_steps_of(const Stage& stage, const Tiling& tiling,
                        const std::vector<Buffer>& buffers, int64_t core_stride,
                        bool absorbs_products) {
  return TileCompiler(stage, tiling, absorbs_products).compile(buffers, core_stride);
}

}  // namespace weft::detail::cpu
