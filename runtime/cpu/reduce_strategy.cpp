#include <weft/runtime/cpu/reduce_strategy.h>
#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/ir/loop_nest.h>

#include <bit>
#include <numeric>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kSmallTile = 64;
constexpr int64_t kLeastStreamedBytes = 64 << 10;
constexpr int64_t kMostStreamedBytes = 1 << 20;
constexpr int64_t kRereadBytes = 128 << 10;

}  // namespace

int64_t rows_side_by_side(int64_t cols, const ReduceLoops& loops) {
  constexpr int64_t kWide = 256;
  return cols > kWide / 2 ? 1 : round_up(kWide / cols, loops.lanes / std::gcd(cols, loops.lanes));
}

ReduceStrategy choose_strategy(const Reduce& core, Kernel& kernel, const Target& target,
                               const ReduceLoops& loops) {
  std::vector<View*> views = views_of(kernel.before);
  std::ranges::copy(views_of(kernel.after), std::back_inserter(views));
  LoopNest nest(views, widest_load(kernel.before, target.buffers), core.axes);
  nest.ensure_both_kinds();
  const Extents& dims = nest.dims();
  const std::vector<int> kept = nest.axes(false);
  const std::vector<int> reduced = nest.axes(true);
  int lane = kept.back();
  int step = reduced.back();
  if (dims[lane] * dims[step] < kSmallTile) {
    const auto extent = [&](int axis) { return dims[axis]; };
    if (lane < step) lane = std::ranges::max(kept, {}, extent);
    step = std::ranges::max(reduced, {}, extent);
    if (dims[lane] * dims[step] < kSmallTile) lane = std::ranges::max(kept, {}, extent);
  }

  const bool by_rows = step > lane;
  const Stage& before = kernel.before;
  // An operand that is folded where it lies needs no registers, so its tiles need not fit L1.
  const bool in_place = before.code.size() == 1 && before.loads.size() == 1 &&
                        before.loads[0].strides[std::max(lane, step)] == 1;
  const int64_t bytes = size_of(before.code[before.result].dtype);
  const int64_t capacity = in_place ? std::clamp(element_count(dims) * bytes / kWantedTasks,
                                                 kLeastStreamedBytes, kMostStreamedBytes) /
                                          bytes
                                    : TileProgram::capacity(before) * 2;
  const int64_t most_outputs = TileProgram::capacity(kernel.after) * (by_rows ? 16 : 4);
  if (by_rows) {
    // A reducer may read a vector's worth of rows twice, so that much has to fit L2.
    const int64_t longest = kRereadBytes / bytes / std::min(dims[lane], loops.lanes);
    const int64_t cols = even_piece(dims[step], std::min(capacity, longest), 16);
    // A power of two, so that the reductions of a run over the same rows can stay in step.
    const int64_t fitting =
        std::max(std::min(capacity / cols, most_outputs), in_place ? loops.lanes : 1);
    const auto rows =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(fitting + fitting / 2)));
    return {{dims, lane, step, std::min(rows, dims[lane]), cols}, true, kept, reduced};
  }
  const int64_t streams = std::min(kColumnStreams, dims[step]);
  const int64_t cols = even_piece(dims[lane], in_place ? most_outputs : capacity / streams, 16);
  const int64_t longest = kMergesInTurn * kColumnStreams * rows_side_by_side(cols, loops);
  const int64_t rows = std::min(round_up(std::max<int64_t>(capacity / cols, 1), streams), longest);
  return {{dims, step, lane, std::min(rows, dims[step]), cols}, false, kept, reduced};
}

}  // namespace weft::detail::cpu
