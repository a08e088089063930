#include <weft/runtime/cpu/generator/generate_runs.h>
#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/ir/stage_builder.h>

namespace weft::detail::cpu {

int64_t TileProgram::capacity(const Stage& stage) {
  constexpr int64_t kRegisterBytes = 4096;
  int64_t widest = 4;
  for (const Instruction& instruction : stage.code) {
    widest = std::max(widest, size_of(instruction.dtype));
  }
  return kRegisterBytes / widest;
}

int64_t TileProgram::capacity(const Stage& stage, int col_axis, const Target& target) {
  constexpr int64_t kGeneratedElements = 8192;
  const auto is_read_in_place = [&](const View& view) {
    return target.buffers[view.buffer].kind != Buffer::Kind::iota &&
           (view.strides[col_axis] == 0 || view.strides[col_axis] == 1);
  };
  const auto is_dense = [&](const Store& store) { return store.view.strides[col_axis] == 1; };
  const bool needs_no_scratch = target.code != nullptr && can_generate(stage) &&
                                stage.dims[col_axis] >= kShortRow &&
                                std::ranges::all_of(stage.loads, is_read_in_place) &&
                                std::ranges::all_of(stage.stores, is_dense);
  return needs_no_scratch ? kGeneratedElements : capacity(stage);
}

TileProgram::TileProgram(Stage stage, const Tiling& tiling, const Target& target,
                         int64_t core_stride)
    : code_(target.code), cols_(tiling.cols) {
  expand_additions(stage, target.buffers);
  const bool generates = code_ != nullptr && std::ranges::any_of(stage.code, [](const auto& made) {
                           return made.dtype == DType::f32;
                         });
  program_ = tile_steps_of(stage, tiling, target.buffers, core_stride, !generates);
  if (generates) generate_runs(program_, stage, tiling.cols, *target.code);
  for (TilePlace& place : program_.places) {
    if (place.kind != TilePlace::Kind::scratch) continue;
    place.offset = table_offset_;
    // The gap keeps registers from sharing the low bits of their addresses, which stalls loads.
    table_offset_ += round_up(tiling.rows * tiling.cols * place.element_bytes) + 5 * kAlignment;
  }
  // Each place has its tile, and room for the first index of an iota.
  const int64_t place_bytes = sizeof(Tile) + sizeof(int64_t);
  scratch_bytes_ = table_offset_ + round_up(std::ssize(program_.places) * place_bytes);
}

Tile TileProgram::run(const Frame& frame, std::byte* scratch, const Index& index, int64_t rows,
                      int64_t cols, std::byte* core) const {
  auto* const tiles = reinterpret_cast<Tile*>(scratch + table_offset_);
  auto* first_index = reinterpret_cast<int64_t*>(tiles + program_.places.size());
  Tile* tile = tiles;
  for (const TilePlace& place : program_.places) {
    int64_t offset = place.offset;
    for (size_t axis = 0; axis < place.strides.size(); ++axis) {
      offset += index[axis] * place.strides[axis];
    }
    std::byte* data = nullptr;
    switch (place.kind) {
      case TilePlace::Kind::memory:
        data = frame.buffers[place.buffer] + offset * place.element_bytes;
        break;
      case TilePlace::Kind::iota:
        *first_index = offset;
        data = reinterpret_cast<std::byte*>(first_index++);
        break;
      case TilePlace::Kind::constant:
        data = reinterpret_cast<std::byte*>(const_cast<uint64_t*>(&place.bits));
        break;
      case TilePlace::Kind::core: data = core; break;
      case TilePlace::Kind::scratch: data = scratch + offset; break;
    }
    *tile++ = {data, place.row_stride, place.col_stride};
  }
  for (const TileStep& step : program_.steps) {
    const bool as_one_row = step.as_one_row && cols == cols_;
    const int64_t height = as_one_row ? 1 : rows;
    const int64_t width = as_one_row ? rows * cols : cols;
    if (step.loop == nullptr) {
      code_->loop_at(step.generated_at)(tiles, height, width);
    } else {
      const auto [out, a, b, c] = step.places;
      step.loop(tiles[out], tiles[a], tiles[b], tiles[c], height, width);
    }
  }
  return program_.result >= 0 ? tiles[program_.result] : Tile{};
}

}  // namespace weft::detail::cpu
