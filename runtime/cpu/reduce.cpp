// A group of neighbouring outputs folds its tiles in blocks, and merges the blocks pairwise. With
// few groups, each is also split into parts that run in parallel. All of this depends on shapes
// alone.
#include <weft/runtime/cpu/reduce_strategy.h>
#include <weft/runtime/cpu/row_run.h>
#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <bit>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kLeastWorkPerPart = 1 << 15;
constexpr int64_t kLeastInputsPerPart = 256;  // For each output.

// Where the results of rows go, if that is contiguous and takes them as they are.
std::optional<View> plain_result(const Stage& after, const ReduceStrategy& strategy,
                                 const ReduceLoops& loops) {
  const std::optional<View> view = plain_store(after);
  const bool fits =
      view && strategy.by_rows && loops.planes == 1 && view->strides[strategy.tiling.row_axis] == 1;
  return fits ? view : std::nullopt;
}

// Whether each group reads all of a large operand again, as the taps of a depthwise convolution do
// for their gradients. With many parts, one part of it stays in the cache for all groups.
bool groups_share_input(const Stage& before, const ReduceStrategy& strategy, const Target& target) {
  constexpr int64_t kLargeBytes = 512 << 10;
  const Tiling& tiling = strategy.tiling;
  return std::ranges::any_of(before.loads, [&](const View& view) {
    const auto repeats_it = [&](int axis) {
      return view.strides[axis] == 0 && tiling.dims[axis] > tiling.step(axis);
    };
    return bytes_behind(view, target.buffers) >= kLargeBytes &&
           std::ranges::any_of(strategy.kept, repeats_it);
  });
}

class ReduceKernel final : public RowKernel {
 public:
  ReduceKernel(const Reduce& core, Kernel& kernel, const Target& target)
      : element_bytes_(size_of(kernel.before.code[kernel.before.result].dtype)),
        loops_(vector_loops().reduce(core.reducer, kernel.before.code[kernel.before.result].dtype)),
        strategy_(choose_strategy(core, kernel, target, loops_)),
        groups_(strategy_.tiling, strategy_.kept),
        tiles_(strategy_.tiling, strategy_.reduced),
        plain_result_(plain_result(kernel.after, strategy_, loops_)),
        before_(kernel.before, strategy_.tiling, target),
        after_(std::move(kernel.after), strategy_.output_tiling(), target) {
    const int64_t elements = element_count(strategy_.tiling.dims);
    work_ = elements * (before_.work() + loops_.planes * loops_.planes);
    const int64_t outputs = strategy_.outputs();
    int64_t merges_per_tile = 1;
    if (!strategy_.by_rows) {
      side_by_side_ = rows_side_by_side(outputs, loops_);
      merges_per_tile = ceil_div(strategy_.tiling.rows, kColumnStreams);
    }
    tiles_per_block_ = ceil_div(kMergesInTurn, merges_per_tile);
    const int64_t inputs_per_output = elements / groups_.count() / outputs;
    const int64_t wanted_parts = groups_share_input(kernel.before, strategy_, target)
                                     ? kWantedTasks
                                     : ceil_div(kWantedTasks, groups_.count());
    parts_ = std::max<int64_t>(
        1, std::min({wanted_parts, tiles_.count(), work_ / groups_.count() / kLeastWorkPerPart,
                     inputs_per_output / kLeastInputsPerPart}));
    plane_bytes_ = round_up((outputs * side_by_side_ + loops_.lanes) * element_bytes_);
    state_bytes_ = plane_bytes_ * loops_.planes;
  }

  int64_t scratch_bytes() const override {
    const auto blocks = static_cast<uint64_t>(ceil_div(tiles_.count(), tiles_per_block_));
    return programs_bytes() + (std::bit_width(blocks) + 2) * state_bytes_;
  }

  int64_t shared_bytes() const override {
    return parts_ == 1 ? 0 : groups_.count() * parts_ * part_bytes();
  }

  int64_t tasks() const override { return groups_.count() * parts_; }

  int64_t work() const override { return work_; }

  int64_t row_unit() const override {
    const bool has_whole_rows =
        strategy_.by_rows && parts_ == 1 && strategy_.tiling.dims.size() == 2;
    return has_whole_rows ? strategy_.outputs() : 0;
  }

  void run_rows(const Frame& frame, std::byte* scratch, int64_t first, int64_t end) const override {
    Index index;
    groups_.for_each(first / row_unit(), ceil_div(end, row_unit()), index, [&] {
      if (!fold_into_result(frame, scratch, index))
        finish(frame, scratch, index, fold(frame, scratch, index, 0));
    });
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
          if (fold_into_result(frame, scratch, index)) return;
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
      tiles_.for_each(0, 0, index, [] {});  // Zeroes the index.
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

  // With short rows, writing the results is much of the work, and should overlap the reading.
  bool fold_into_result(const Frame& frame, std::byte* scratch, Index& index) const {
    const int64_t rows = strategy_.outputs_at(index);
    if (!plain_result_ || tiles_.count() > 1 || rows % loops_.lanes != 0) return false;
    tiles_.for_each(0, 1, index, [&] {
      const int64_t cols = strategy_.tiling.cols;
      loops_.fold_rows(before_.run(frame, scratch, index, rows, cols), rows, cols,
                       {frame.address(*plain_result_, index.data(), element_bytes_), 0});
    });
    return true;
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
      if (done % tiles_per_block_ == 0) counts[depth++] = 0;
      const int64_t rows = tiling.rows_at(index);
      const int64_t cols = tiling.cols_at(index);
      const Tile tile = before_.run(frame, scratch, index, rows, cols);
      if (strategy_.by_rows) {
        loops_.fold_rows(tile, rows, cols, level(depth - 1));
      } else {
        fold_columns(tile, rows, cols, level(depth - 1), spare);
      }
      counts[depth - 1] += strategy_.by_rows ? cols : rows;
      if (++done % tiles_per_block_ != 0) return;
      for (int64_t blocks = done / tiles_per_block_; blocks % 2 == 0; blocks /= 2) merge_top();
    });
    while (depth > 1) merge_top();
    return level(0);
  }

  void fold_columns(Tile tile, int64_t rows, int64_t cols, Partials into, std::byte* spare) const {
    int64_t run = side_by_side_;
    while (run > 1 && rows < kColumnStreams * run) run /= 2;
    if (run > 1 && tile.row_stride == cols) {
      const int64_t wide_rows = rows / run;
      loops_.fold_columns({tile.data, run * cols, 1}, wide_rows, run * cols, {spare, plane_bytes_});
      Partials wide{spare, plane_bytes_, wide_rows};
      const auto from_row = [&](int64_t row) {
        return Partials{spare + row * cols * element_bytes_, plane_bytes_, wide.count};
      };
      int64_t left = run;
      for (; left % 2 == 0; left /= 2) {
        merge(wide, from_row(left / 2), left / 2 * cols);
      }
      for (int64_t row = 0; row < left; ++row) merge(into, from_row(row), cols);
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
  ReduceStrategy strategy_;
  Grid groups_;
  Grid tiles_;
  std::optional<View> plain_result_;
  TileProgram before_;
  TileProgram after_;
  int64_t work_;
  int64_t parts_;
  int64_t tiles_per_block_;
  int64_t side_by_side_ = 1;
  int64_t plane_bytes_;
  int64_t state_bytes_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Reduce& core, Kernel& kernel, const Target& target) {
  return std::make_unique<ReduceKernel>(core, kernel, target);
}

std::unique_ptr<RowKernel> prepare_by_rows(const Reduce& core, Kernel& kernel,
                                           const Target& target) {
  return std::make_unique<ReduceKernel>(core, kernel, target);
}

}  // namespace weft::detail::cpu
