#include <weft/graph/view_algebra.h>
#include <weft/runtime/cpu/tile_program.h>
#include <weft/runtime/ir/loop_nest.h>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kTransposedCols = 32;
constexpr int64_t kLeastMapTile = 256;
constexpr int64_t kFewSharedOperands = 4;
constexpr int64_t kSharedElements = 2560;

// The view whose order in memory the most others share, so that the fewest are transposed.
View lead_of(const std::vector<View*>& views) {
  const auto followers = [&](const View* lead) {
    const auto inner = std::ranges::find(lead->strides, 1) - lead->strides.begin();
    if (inner == lead->rank() || is_broadcast(*lead)) return int64_t{0};
    return std::ranges::count_if(views,
                                 [&](const View* view) { return view->strides[inner] == 1; });
  };
  return *std::ranges::max(views, {}, followers);
}

Tiling tile_stage(Stage& stage, const Target& target) {
  const std::vector<View*> views = views_of(stage);
  LoopNest nest(views, lead_of(views));
  while (nest.rank() < 2) nest.add_axis(false);
  const Extents& dims = nest.dims();
  const int col_axis = nest.rank() - 1;
  stage.dims = dims;
  const int64_t capacity = TileProgram::capacity(stage, col_axis, target);
  int row_axis = col_axis - 1;
  int64_t max_cols = capacity;
  // What all rows read alike, as the taps of a depthwise convolution, should stay in L1.
  const int64_t shared = std::ranges::count_if(views, [&](const View* view) {
    return view->strides[row_axis] == 0 && view->strides[col_axis] == 1;
  });
  if (dims[row_axis] > 1 && shared > kFewSharedOperands)
    max_cols = std::max(kTransposedCols, kSharedElements / shared);
  // A transposed operand is read in squares, so that each cache line is fetched once.
  for (const View* view : views) {
    const auto contiguous = std::ranges::find(view->strides, 1);
    if (std::abs(view->strides[col_axis]) > 1 && contiguous != view->strides.end()) {
      row_axis = static_cast<int>(contiguous - view->strides.begin());
      max_cols = std::max(kTransposedCols, capacity / dims[row_axis]);
    }
  }
  // A small tile costs more to set up than to run, so its rows move to a longer axis.
  for (int axis = col_axis - 1; axis >= 0 && dims[row_axis] * dims[col_axis] < kLeastMapTile;
       --axis) {
    if (dims[axis] > dims[row_axis]) row_axis = axis;
  }
  const int64_t cols = even_piece(dims[col_axis], max_cols, 16);
  return {dims, row_axis, col_axis, std::clamp<int64_t>(capacity / cols, 1, dims[row_axis]), cols};
}

class MapKernel final : public CpuKernel {
 public:
  MapKernel(Stage& stage, const Target& target)
      : tiling_(tile_stage(stage, target)),
        grid_(tiling_),
        program_(std::move(stage), tiling_, target),
        work_(element_count(tiling_.dims) * (program_.work() + 1)) {}

  int64_t scratch_bytes() const override { return program_.scratch_bytes(); }

  int64_t tasks() const override { return grid_.count(); }

  void run(const Frame& frame) const override {
    frame.parallel_for(grid_.count(), work_, [&](int64_t begin, int64_t end, std::byte* scratch) {
      Index index;
      grid_.for_each(begin, end, index, [&] {
        program_.run(frame, scratch, index, tiling_.rows_at(index), tiling_.cols_at(index));
      });
    });
  }

 private:
  Tiling tiling_;
  Grid grid_;
  TileProgram program_;
  int64_t work_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare(const Map& /*core*/, Kernel& kernel, const Target& target) {
  return std::make_unique<MapKernel>(kernel.after, target);
}

}  // namespace weft::detail::cpu
