// After merging axes, a reduction is cut into tiles along one kept and one reduced axis. A group of
// neighbouring outputs folds its tiles in blocks, and merges the blocks pairwise. With few groups,
// each is also split into parts that run in parallel. All of this depends on shapes alone.
#include <weft/runtime/cpu/reduce_loops.h>
#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/loop_nest.h>

#include <bit>
#include <numeric>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kTilesPerBlock = 16;
constexpr int64_t kLongestFold = 256;  // Vectors that four accumulators take in one go.
constexpr int64_t kWantedTasks = 32;
constexpr int64_t kSmallestPart = 1 << 15;
constexpr int64_t kSmallTile = 64;
constexpr int64_t kFewColumns = 64;

struct Strategy {
  Tiling tiling;
  bool by_rows;  // Whether a tile's rows are the outputs, and not its columns.
  std::vector<int> kept;
  std::vector<int> reduced;

  int64_t outputs() const { return by_rows ? tiling.rows : tiling.cols; }
  int64_t outputs_at(const Index& at) const {
    return by_rows ? tiling.rows_at(at) : tiling.cols_at(at);
  }
  /// For the epilogue, a group's outputs are one row.
  Tiling output_tiling() const {
    const auto [lane, step] = by_rows ? std::pair(tiling.row_axis, tiling.col_axis)
                                      : std::pair(tiling.col_axis, tiling.row_axis);
    return {tiling.dims, step, lane, 1, outputs()};
  }
};

// The operand that spans the most memory decides the order of the loops.
View lead_of(const Stage& stage, const std::vector<Buffer>& buffers) {
  View lead = View::contiguous(-1, DType::f32, stage.dims);
  int64_t widest = 0;
  for (const View& load : stage.loads) {
    int64_t bytes = buffers[load.buffer].kind == Buffer::Kind::iota ? 0 : size_of(load.dtype);
    for (int axis = 0; axis < load.rank(); ++axis) {
      if (load.strides[axis] != 0) bytes *= load.dims[axis];
    }
    if (bytes > widest) lead = load;
    widest = std::max(widest, bytes);
  }
  return lead;
}

int64_t env(const char* n, int64_t d) {
  const char* v = getenv(n);
  return v ? atoll(v) : d;
}

Strategy choose_strategy(const Reduce& core, Kernel& kernel, const Target& target,
                         const ReduceLoops& loops) {
  std::vector<View*> views = views_of(kernel.before);
  std::ranges::copy(views_of(kernel.after), std::back_inserter(views));
  LoopNest nest(views, lead_of(kernel.before, target.buffers), core.axes);
  for (const bool reduced : {true, false}) {
    if (nest.axes(reduced).empty()) nest.add_axis(reduced);
  }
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
  const int64_t capacity = TileProgram::capacity(before) * (in_place ? env("CAP", 16) : 2);
  const int64_t most_outputs = TileProgram::capacity(kernel.after) * env("OUT", 4);
  if (by_rows) {
    const int64_t cols =
        even_piece(dims[step], std::min(capacity, env("LONG", 2) * kLongestFold * loops.lanes), 16);
    int64_t rows = std::min(capacity / cols, most_outputs);
    rows =
        in_place ? round_up(std::max<int64_t>(rows, 1), loops.lanes) : std::max<int64_t>(rows, 1);
    return {{dims, lane, step, std::min(rows, dims[lane]), cols}, true, kept, reduced};
  }
  const int64_t streams = std::min<int64_t>(env("STREAMS", 8), dims[step]);
  const int64_t cols = even_piece(dims[lane], in_place ? most_outputs : capacity / streams, 16);
  const int64_t longest =
      kLongestFold * (cols < kFewColumns ? loops.lanes / std::gcd(cols, loops.lanes) : 1);
  const int64_t rows = std::clamp(std::min(capacity, env("COLCAP", 4096)) / cols, streams, longest);
  return {{dims, step, lane, std::min(rows, dims[step]), cols}, false, kept, reduced};
}

class ReduceKernel final : public CpuKernel {
 public:
  ReduceKernel(const Reduce& core, Kernel& kernel, const Target& target)
      : element_bytes_(size_of(kernel.before.code[kernel.before.result].dtype)),
        loops_(reduce_loops(core.reducer, kernel.before.code[kernel.before.result].dtype)),
        strategy_(choose_strategy(core, kernel, target, loops_)),
        groups_(strategy_.tiling, strategy_.kept),
        tiles_(strategy_.tiling, strategy_.reduced),
        before_(std::move(kernel.before), strategy_.tiling, target.buffers),
        after_(std::move(kernel.after), strategy_.output_tiling(), target.buffers) {
    const int64_t elements = element_count(strategy_.tiling.dims);
    work_ = elements * (before_.work() + loops_.planes * loops_.planes);
    parts_ = std::clamp<int64_t>(
        std::min(ceil_div(kWantedTasks, groups_.count()), work_ / groups_.count() / kSmallestPart),
        1, ceil_div(tiles_.count(), strategy_.by_rows ? 1 : kTilesPerBlock));
    const int64_t outputs = strategy_.outputs();
    if (!strategy_.by_rows && outputs < kFewColumns) {
      rows_per_vector_run_ = loops_.lanes / std::gcd(outputs, loops_.lanes);
    }
    plane_bytes_ = round_up((outputs * rows_per_vector_run_ + loops_.lanes) * element_bytes_);
    state_bytes_ = plane_bytes_ * loops_.planes;
  }

  int64_t scratch_bytes() const override {
    const auto blocks = static_cast<uint64_t>(ceil_div(tiles_.count(), kTilesPerBlock));
    return programs_bytes() + (std::bit_width(blocks) + 2) * state_bytes_;
  }

  int64_t shared_bytes() const override {
    return parts_ == 1 ? 0 : groups_.count() * parts_ * part_bytes();
  }

  void run(const Frame& frame) const override {
    const auto fold_parts = [&](int64_t begin, int64_t end, std::byte* scratch) {
      Index index;
      // Part-major, so that a thread's tasks are neighbours in memory when the groups are columns.
      for (int64_t task = begin; task < end;) {
        const int64_t part = task / groups_.count();
        int64_t group = task % groups_.count();
        const int64_t last = std::min(groups_.count(), group + end - task);
        task += last - group;
        groups_.for_each(group, last, index, [&] {
          const Partials partials = fold(frame, scratch, index, part);
          if (parts_ == 1) return finish(frame, scratch, index, partials);
          std::byte* const saved = saved_part(frame, group++, part);
          std::copy_n(partials.data, state_bytes_, saved);
          *reinterpret_cast<int64_t*>(saved + state_bytes_) = partials.count;
        });
      }
    };
    frame.parallel_for(groups_.count() * parts_, work_, fold_parts);
    if (parts_ == 1) return;
    const auto merge_parts = [&](int64_t group, int64_t end, std::byte* scratch) {
      Index index;
      tiles_.for_each(0, 0, index, [] {});
      groups_.for_each(group, end, index, [&] {
        finish(frame, scratch, index, merged_parts(frame, group++, strategy_.outputs_at(index)));
      });
    };
    frame.parallel_for(groups_.count(), shared_bytes() / element_bytes_, merge_parts);
  }

 private:
  int64_t programs_bytes() const {
    return std::max(before_.scratch_bytes(), after_.scratch_bytes());
  }
  int64_t part_bytes() const { return state_bytes_ + kAlignment; }

  std::byte* saved_part(const Frame& frame, int64_t group, int64_t part) const {
    return frame.shared + (group * parts_ + part) * part_bytes();
  }

  void merge(Partials& into, const Partials& from, int64_t outputs) const {
    loops_.merge(into, from, outputs);
    into.count += from.count;
  }

  // The stack of finished blocks works like a binary counter: equal sizes merge as they meet.
  Partials fold(const Frame& frame, std::byte* scratch, Index& index, int64_t part) const {
    const Tiling& tiling = strategy_.tiling;
    const int64_t outputs = strategy_.outputs_at(index);
    std::byte* const spare = scratch + programs_bytes();
    std::array<int64_t, 64> counts;
    int depth = 0;
    const auto level = [&](int at) {
      return Partials{spare + (at + 1) * state_bytes_, plane_bytes_, counts[at]};
    };
    const auto merge_top = [&] {
      --depth;
      loops_.merge(level(depth - 1), level(depth), outputs);
      counts[depth - 1] += counts[depth];
    };
    int64_t done = 0;
    const int64_t begin = tiles_.count() * part / parts_;
    tiles_.for_each(begin, tiles_.count() * (part + 1) / parts_, index, [&] {
      if (done % kTilesPerBlock == 0) counts[depth++] = 0;
      const int64_t rows = tiling.rows_at(index);
      const int64_t cols = tiling.cols_at(index);
      const Tile tile = before_.run(frame, scratch, index, rows, cols);
      if (strategy_.by_rows) {
        loops_.fold_rows(tile, rows, cols, level(depth - 1));
      } else {
        fold_columns(tile, rows, cols, level(depth - 1), spare);
      }
      counts[depth - 1] += strategy_.by_rows ? cols : rows;
      if (++done % kTilesPerBlock != 0) return;
      for (int64_t blocks = done / kTilesPerBlock; blocks % 2 == 0; blocks /= 2) merge_top();
    });
    while (depth > 1) merge_top();
    return level(0);
  }

  // A few contiguous columns do not fill whole vectors, but several rows side by side do.
  void fold_columns(Tile tile, int64_t rows, int64_t cols, Partials into, std::byte* spare) const {
    const int64_t run = rows_per_vector_run_;
    if (run > 1 && tile.row_stride == cols && rows >= 2 * run) {
      const int64_t wide_rows = rows / run;
      loops_.fold_columns({tile.data, run * cols, 1}, wide_rows, run * cols, {spare, plane_bytes_});
      for (int64_t row = 0; row < run; ++row) {
        merge(into, {spare + row * cols * element_bytes_, plane_bytes_, wide_rows}, cols);
      }
      tile.data += wide_rows * run * cols * element_bytes_;
      rows -= wide_rows * run;
    }
    if (rows > 0) loops_.fold_columns(tile, rows, cols, into);
  }

  Partials merged_parts(const Frame& frame, int64_t group, int64_t outputs) const {
    std::array<Partials, kWantedTasks> parts{};
    for (int64_t part = 0; part < parts_; ++part) {
      std::byte* const saved = saved_part(frame, group, part);
      parts[part] = {saved, plane_bytes_, *reinterpret_cast<int64_t*>(saved + state_bytes_)};
    }
    for (int64_t gap = 1; gap < parts_; gap *= 2) {
      for (int64_t part = 0; part + gap < parts_; part += 2 * gap) {
        merge(parts[part], parts[part + gap], outputs);
      }
    }
    return parts[0];
  }

  void finish(const Frame& frame, std::byte* scratch, const Index& index,
              const Partials& partials) const {
    const int64_t outputs = strategy_.outputs_at(index);
    loops_.finish(partials, outputs);
    after_.run(frame, scratch, index, 1, outputs, partials.data);
  }

  int64_t element_bytes_;
  ReduceLoops loops_;
  Strategy strategy_;
  Grid groups_;
  Grid tiles_;
  TileProgram before_;
  TileProgram after_;
  int64_t work_;
  int64_t parts_;
  int64_t rows_per_vector_run_ = 1;
  int64_t plane_bytes_;
  int64_t state_bytes_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Reduce& core, Kernel& kernel, const Target& target) {
  return std::make_unique<ReduceKernel>(core, kernel, target);
}

}  // namespace weft::detail::cpu
