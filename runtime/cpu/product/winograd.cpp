// The transformed taps lie as (block of columns, point, panel, channel, the panel's columns), which
// is the order in which they are read.
#include <weft/runtime/cpu/product/epilogue.h>
#include <weft/runtime/cpu/product/winograd.h>
#include <weft/runtime/cpu/product/winograd_shape.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <cmath>
#include <numeric>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kBlockCols = 64;  // A multiple of any panel's.
constexpr int64_t kFloatBytes = sizeof(float);
// Keeps the points of a tile from sharing a set of the cache.
constexpr int64_t kPointGap = kAlignment / kFloatBytes;

constexpr int64_t points_of(Packing packing) {
  return int64_t{tile_side(packing) + 2} * (tile_side(packing) + 2);
}

int64_t taps_of_a_point(int64_t channels) { return channels * kBlockCols + kPointGap; }

const float* first_of(const Frame& frame, const View& view) {
  return reinterpret_cast<const float*>(frame.buffers[view.buffer]) + view.offset;
}

std::byte* as_bytes(const float* data) {
  return reinterpret_cast<std::byte*>(const_cast<float*>(data));
}

class WinogradTapsKernel final : public CpuKernel {
 public:
  WinogradTapsKernel(Packing packing, const Kernel& kernel)
      : taps_(kernel.operands[0]),
        output_(kernel.outputs[0]),
        points_(points_of(packing)),
        loops_(vector_loops().winograd(tile_side(packing))),
        panel_cols_(vector_loops().gemm(DType::f32, DType::f32).register_cols) {}

  int64_t tasks() const override { return ceil_div(taps_.dims[4], kBlockCols) * pieces(); }

  void run(const Frame& frame) const override {
    frame.parallel_for(tasks(), output_.size() * 2, [&](int64_t task, int64_t end, std::byte*) {
      for (; task < end; ++task) run_task(frame, task / pieces(), task % pieces());
    });
  }

 private:
  static constexpr int64_t kChannelsOfATask = 16;

  int64_t pieces() const { return taps_.dims[3] / kChannelsOfATask; }

  void run_task(const Frame& frame, int64_t block, int64_t piece) const {
    const int64_t channels = taps_.dims[3];
    const int64_t point_stride = taps_of_a_point(channels);
    float* const points =
        reinterpret_cast<float*>(frame.start_of(output_)) + block * points_ * point_stride;
    const int64_t cols = std::min(kBlockCols, taps_.dims[4] - block * kBlockCols);
    for (int64_t col = 0; col < cols; col += panel_cols_) {
      for (int64_t within = 0; within < kChannelsOfATask; ++within) {
        const int64_t channel = piece * kChannelsOfATask + within;
        const float* const corner =
            first_of(frame, taps_) + channel * taps_.strides[3] + block * kBlockCols + col;
        std::array<const float*, 9> taps;
        for (int tap = 0; tap < 9; ++tap)
          taps[tap] = corner + tap / 3 * taps_.strides[1] + tap % 3 * taps_.strides[2];
        const int64_t filled = std::min(panel_cols_, cols - col);
        float* const row = points + col * channels + channel * panel_cols_;
        loops_.taps(taps.data(), filled, row, point_stride);
        for (int64_t point = 0; point < points_ && filled < panel_cols_; ++point)
          std::fill_n(row + point * point_stride + filled, panel_cols_ - filled, 0);
      }
    }
  }

  View taps_;
  View output_;
  int64_t points_;
  WinogradLoops loops_;
  int64_t panel_cols_;
};

// A task is some tiles, and some blocks of columns. No value depends on how they are shared out.
class WinogradKernel final : public CpuKernel {
 public:
  WinogradKernel(Packing packing, const WinogradShape& shape, Kernel& kernel, const Target& target)
      : shape_(shape),
        windows_(kernel.operands[0]),
        transformed_(kernel.operands[1]),
        taps_(kernel.operands[2]),
        side_(tile_side(packing)),
        points_(points_of(packing)),
        loops_(vector_loops().winograd(tile_side(packing))),
        gemm_(vector_loops().gemm(DType::f32, DType::f32)),
        down_(ceil_div(shape.height, side_)),
        across_(ceil_div(shape.width, side_)),
        tiles_(shape.images * down_ * across_),
        col_blocks_(ceil_div(shape.cols, kBlockCols)),
        epilogue_(std::move(kernel.after), 1, shape.width, kBlockCols, kBlockCols, target),
        zeros_(shape.channels),
        channel_offsets_(shape.channels) {
    share_out(target.threads);
    std::iota(channel_offsets_.begin(), channel_offsets_.end(), 0);
    for (const int64_t channel : channel_offsets_)
      tap_offsets_.push_back(channel * taps_.strides[3]);
    for (int64_t tile = 0; tile < task_tiles_; ++tile)
      tile_offsets_.push_back(tile * shape.channels);
    input_stride_ = task_tiles_ * shape.channels + kPointGap;
    sum_stride_ = task_tiles_ * kBlockCols + kPointGap;
    pixel_row_stride_ = task_tiles_ * side_ * kBlockCols + kPointGap;
  }

  int64_t scratch_bytes() const override {
    const int64_t for_direct_sums = (shape_.channels + side_ * side_) * kBlockCols;
    return epilogue_.scratch_bytes() + kFloatBytes * (points_ * (input_stride_ + sum_stride_) +
                                                      side_ * pixel_row_stride_ + for_direct_sums);
  }

  int64_t tasks() const override { return ceil_div(tiles_, task_tiles_) * col_groups_; }

  void run(const Frame& frame) const override {
    const int64_t work = tiles_ * points_ * shape_.channels * shape_.cols / 2;
    frame.parallel_for(tasks(), work, [&](int64_t task, int64_t end, std::byte* scratch) {
      for (; task < end; ++task) run_task(frame, scratch, task / col_groups_, task % col_groups_);
    });
  }

 private:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  struct Task {
    const Frame& frame;
    std::byte* scratch;
    int64_t first_tile;
    int64_t tiles;
    float* inputs;  // (point, tile, channel)
    float* sums;    // (point, tile, column)
    float* pixels;  // (y, tile, x, column)
  };

  // A task reads all the taps of its columns, so large ones are worth more tiles.
  void share_out(int threads) {
    constexpr int64_t kCachedTapBytes = 4 << 20;
    const bool has_large_taps =
        points_ * shape_.channels * shape_.cols * kFloatBytes > kCachedTapBytes;
    int64_t blocks = ceil_div(tiles_, has_large_taps ? 64 : 24);
    const auto is_balanced = [&](int64_t tasks) {
      return tasks % threads == 0 || tasks >= 8 * threads;
    };
    while (col_groups_ < col_blocks_ &&
           (!is_balanced(blocks * col_groups_) || col_blocks_ % col_groups_ != 0)) {
      ++col_groups_;
    }
    while (!is_balanced(blocks * col_groups_) && blocks < tiles_ / gemm_.register_rows) ++blocks;
    task_tiles_ = ceil_div(tiles_, blocks);
  }

  Corner corner_of(int64_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * side_, tile % across_ * side_};
  }

  void run_task(const Frame& frame, std::byte* scratch, int64_t tile_block, int64_t group) const {
    const int64_t first = tile_block * task_tiles_;
    auto* const inputs = reinterpret_cast<float*>(scratch + epilogue_.scratch_bytes());
    float* const sums = inputs + points_ * input_stride_;
    const Task task{frame,
                    scratch,
                    first,
                    std::min(task_tiles_, tiles_ - first),
                    inputs,
                    sums,
                    sums + points_ * sum_stride_};
    for (int64_t tile = 0; tile < task.tiles; ++tile) transform_inputs(task, tile);
    const int64_t end = col_blocks_ * (group + 1) / col_groups_;
    for (int64_t block = col_blocks_ * group / col_groups_; block < end; ++block) {
      multiply_points(task, block);
      finish(task, block * kBlockCols);
    }
  }

  int64_t offset_of(const Corner& corner, int64_t y, int64_t x) const {
    return corner.image * windows_.strides[1] + (corner.y + y) * windows_.strides[2] +
           (corner.x + x) * windows_.strides[3];
  }

  void transform_inputs(const Task& task, int64_t tile) const {
    const Corner corner = corner_of(task.first_tile + tile);
    const float* const image = first_of(task.frame, windows_);
    std::array<const float*, points_of(Packing::winograd_4)> pixels;
    const float** pixel = pixels.data();
    for (int64_t y = 0; y < side_ + 2; ++y) {
      for (int64_t x = 0; x < side_ + 2; ++x) {
        const bool is_inside = corner.y + y < shape_.height + 2 && corner.x + x < shape_.width + 2;
        *pixel++ = is_inside ? image + offset_of(corner, y, x) : zeros_.data();
      }
    }
    loops_.inputs(pixels.data(), shape_.channels, task.inputs + tile * shape_.channels,
                  input_stride_);
  }

  void multiply_points(const Task& task, int64_t block) const {
    const int64_t tap_stride = taps_of_a_point(shape_.channels);
    const float* taps = first_of(task.frame, transformed_) + block * points_ * tap_stride;
    for (int64_t point = 0; point < points_; ++point, taps += tap_stride) {
      Lookahead ahead;
      ahead.add({as_bytes(taps + tap_stride), tap_stride * kFloatBytes, 1});
      const LeftFactor left{as_bytes(task.inputs + point * input_stride_), tile_offsets_.data(),
                            channel_offsets_.data(), task.tiles, shape_.channels};
      gemm_.multiply({as_bytes(task.sums + point * sum_stride_), kBlockCols, 1}, false, left,
                     {as_bytes(taps), shape_.channels}, cols_from(block * kBlockCols), ahead);
    }
  }

  int64_t cols_from(int64_t col) const { return std::min(kBlockCols, shape_.cols - col); }

  // Tiles that are side by side in the image give whole stretches of its rows.
  void finish(const Task& task, int64_t col) const {
    const Index only_group{};
    for (int64_t first = 0, count = 0; first < task.tiles; first += count) {
      const Corner corner = corner_of(task.first_tile + first);
      count = std::min(task.tiles - first, across_ - corner.x / side_);
      for (int64_t tile = 0; tile < count; ++tile) {
        float* const pixels = task.pixels + tile * side_ * kBlockCols;
        if (!loops_.outputs(task.sums + (first + tile) * kBlockCols, sum_stride_, cols_from(col),
                            pixels, pixel_row_stride_, kBlockCols)) {
          mend(task, corner_of(task.first_tile + first + tile), col, pixels);
        }
      }
      const int64_t length = std::min(count * side_, shape_.width - corner.x);
      for (int64_t y = 0; y < std::min(side_, shape_.height - corner.y); ++y) {
        const int64_t row = (corner.image * shape_.height + corner.y + y) * shape_.width + corner.x;
        epilogue_.run(task.frame, task.scratch, {only_group, row, length, col},
                      as_bytes(task.pixels + y * pixel_row_stride_));
      }
    }
  }

  // The transforms spread an infinity over their tile as NaN, and may overflow by themselves. So an
  // output that is not finite gives way to the plain sum of its products.
  void mend(const Task& task, const Corner& corner, int64_t col, float* pixels) const {
    const int64_t height = std::min(side_, shape_.height - corner.y);
    const int64_t width = std::min(side_, shape_.width - corner.x);
    float* const panels = task.pixels + side_ * pixel_row_stride_;
    float* const sums = panels + shape_.channels * kBlockCols;
    const int64_t cols = cols_from(col);
    for (int tap = 0; tap < 9; ++tap) {
      const float* const weights =
          first_of(task.frame, taps_) + tap / 3 * taps_.strides[1] + tap % 3 * taps_.strides[2];
      gemm_.pack_right({as_bytes(weights + col), tap_offsets_.data(), 1, shape_.channels, cols},
                       as_bytes(panels));
      std::array<int64_t, 16> rows;
      for (int64_t pixel = 0; pixel < height * width; ++pixel)
        rows[pixel] = offset_of(corner, pixel / width + tap / 3, pixel % width + tap % 3);
      Lookahead nothing;
      gemm_.multiply({as_bytes(sums), kBlockCols, 1}, tap > 0,
                     {as_bytes(first_of(task.frame, windows_)), rows.data(),
                      channel_offsets_.data(), height * width, shape_.channels},
                     {as_bytes(panels), shape_.channels}, cols, nothing);
    }
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      float* const outputs =
          pixels + pixel / width * pixel_row_stride_ + pixel % width * kBlockCols;
      for (int64_t index = 0; index < cols; ++index) {
        if (!std::isfinite(outputs[index])) outputs[index] = sums[pixel * kBlockCols + index];
      }
    }
  }

  WinogradShape shape_;
  View windows_;
  View transformed_;
  View taps_;
  int64_t side_;
  int64_t points_;
  WinogradLoops loops_;
  Gemm gemm_;
  int64_t down_;  // The tiles of an image.
  int64_t across_;
  int64_t tiles_;
  int64_t col_blocks_;
  Epilogue epilogue_;
  std::vector<float> zeros_;
  std::vector<int64_t> channel_offsets_;
  std::vector<int64_t> tap_offsets_;  // Of each channel.
  std::vector<int64_t> tile_offsets_;
  int64_t task_tiles_ = 0;
  int64_t col_groups_ = 1;
  int64_t input_stride_;
  int64_t sum_stride_;
  int64_t pixel_row_stride_;
};

}  // namespace

int64_t transformed_taps(Packing packing, const View& factor) {
  return ceil_div(factor.dims[4], kBlockCols) * points_of(packing) *
         taps_of_a_point(factor.dims[3]);
}

std::unique_ptr<CpuKernel> prepare_winograd_taps(Packing packing, const Kernel& pack) {
  return std::make_unique<WinogradTapsKernel>(packing, pack);
}

std::unique_ptr<CpuKernel> prepare_winograd(Packing packing, Kernel& product,
                                            const Target& target) {
  return std::make_unique<WinogradKernel>(packing, WinogradShape::of(product).value(), product,
                                          target);
}

}  // namespace weft::detail::cpu
