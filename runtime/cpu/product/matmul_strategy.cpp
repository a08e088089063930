#include <weft/graph/view.h>
#include <weft/runtime/backend/thread_pool.h>
#include <weft/runtime/cpu/product/matmul_strategy.h>

#include <bit>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kMaxDepth = 512;
constexpr int64_t kMaxSide = 512;
constexpr int64_t kPanelsBytes = 256 << 10;
constexpr int64_t kNarrowBytes = 48 << 10;
constexpr int64_t kSmallLeftBytes = 128 << 10;
constexpr int64_t kSumsBytes = 128 << 10;
constexpr int64_t kMaxParts = 16;
constexpr int64_t kLeastDepthPerPart = 256;
// A large result has blocks enough, and the sums of its parts would go through memory.
constexpr int64_t kSumsPerStepOfAPart = 64;
constexpr int64_t kFewThreads = 4;
constexpr int64_t kLeastTasksPerThread = 4;
constexpr int64_t kTasksPerThread = 8;  // So many need not divide evenly.
// Multiply-adds that cost as much as one simple operation of a map.
constexpr int64_t kProductsPerOperation = 2;

// Of `cuts` and the next few, the number whose pieces, which are rounded up to
// `unit`, leave the busiest thread the least.
int64_t evenest_cuts(int64_t length, int64_t unit, int64_t cuts, int64_t shares) {
  const auto most_for_one = [&](int64_t count) {
    const int64_t piece = round_up(ceil_div(length, count), unit);
    return piece * ceil_div(ceil_div(length, piece), shares);
  };
  int64_t best = cuts;
  for (int64_t count = cuts + 1; count <= cuts + std::min(cuts / 2, 2 * shares); ++count) {
    if (most_for_one(count) < most_for_one(best)) best = count;
  }
  return best;
}

// A block fetches the next one's part of a large B, which shares L2 with its own. Only a thread's
// first block waits for memory, so that should be narrow if reading A again costs little.
int64_t widest_streamed_block(int64_t rows, int64_t col_bytes, const Gemm& gemm) {
  constexpr int64_t kLeastPanels = 4;
  if (rows * col_bytes <= kSmallLeftBytes)
    return std::max(kNarrowBytes / col_bytes, gemm.register_cols);
  return std::clamp(kLeastPanels * gemm.register_cols, kPanelsBytes / 2 / col_bytes,
                    kPanelsBytes / col_bytes);
}

// How many times as large as usual a block's panels and its waiting sums may be.
struct Room {
  int64_t panels;
  int64_t sums;
};

// Each block packs its rows of a transposed A again, so there blocks are larger. Narrow vectors may
// even leave L2 for that. The widest read panels faster than L3 gives them, but have a larger L2.
Room room_for(const Gemm& gemm, int64_t element_bytes, bool is_left_transposed) {
  constexpr int64_t kWidestPanelBytes = 256;
  if (gemm.register_cols * element_bytes >= kWidestPanelBytes)
    return is_left_transposed ? Room{2, 2} : Room{1, 2};
  return is_left_transposed ? Room{4, 4} : Room{1, 1};
}

}  // namespace

int64_t count_parts(const Extents& dims, int64_t depth) {
  const int64_t rows = dims.end()[-2];
  const int64_t cols = dims.back();
  const int64_t batches = element_count(dims) / (rows * cols);
  const int64_t least_depth =
      std::max({kLeastDepthPerPart, 2 * rows, 2 * cols, rows * cols / kSumsPerStepOfAPart});
  const int64_t most = std::min(kMaxParts / batches, depth / least_depth);
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(most, 1))));
}

MatmulStrategy::MatmulStrategy(const Extents& dims, int64_t results, int64_t depth,
                               int64_t element_bytes, const Gemm& gemm, bool is_left_transposed,
                               int threads) {
  const int col_axis = static_cast<int>(dims.size()) - 1;
  const int64_t rows = dims[col_axis - 1];
  const int64_t cols = dims[col_axis];
  const int64_t batches = element_count(dims) / (rows * cols);
  parts = count_parts(dims, depth);
  depth_per_part = round_up(ceil_div(depth, parts), 2);
  depth_per_pass = std::min(depth, even_piece(depth_per_part, kMaxDepth, 16));
  takes_one_pass = depth_per_pass == depth;
  has_large_right_factor = depth * cols * element_bytes > kPanelsBytes;
  work = batches * rows * round_up(cols, gemm.register_cols) * depth / kProductsPerOperation;

  const Room room = room_for(gemm, element_bytes, is_left_transposed);
  const int64_t col_bytes = depth_per_pass * element_bytes;
  const int64_t widest = has_large_right_factor && !is_left_transposed
                             ? widest_streamed_block(rows, col_bytes, gemm)
                             : room.panels * kPanelsBytes / col_bytes;
  int64_t across = ceil_div(cols, std::min(kMaxSide, widest));
  // Between passes the sums wait in L2 too.
  const int64_t waiting_rows = room.sums * kSumsBytes / element_bytes / ceil_div(cols, across);
  int64_t down = ceil_div(rows, takes_one_pass ? kMaxSide : std::min(waiting_rows, kMaxSide));

  const int64_t shares = std::clamp<int64_t>(work / ThreadPool::kWorthForking, 1, threads);
  const auto is_balanced = [&](int64_t tasks) {
    return tasks % shares == 0 || tasks >= kTasksPerThread * shares;
  };
  // Other kernels give each thread the same rows, and lines that change cores are slow. So a few
  // threads share out the rows, unless reading all of B in each would cost even more.
  const bool by_rows = depth * cols <= rows * (depth + results * cols);
  const int64_t most_down = rows / gemm.register_rows;
  const int64_t most_across = cols / gemm.register_cols;
  if (shares <= kFewThreads) {
    int64_t& cuts = by_rows ? down : across;
    while (cuts < (by_rows ? most_down : most_across) && !is_balanced(batches * parts * cuts))
      ++cuts;
    const int64_t unit = by_rows ? gemm.register_rows : gemm.register_cols;
    if (shares > 1 && batches * parts == 1)
      cuts = evenest_cuts(by_rows ? rows : cols, unit, cuts, shares);
  }
  // Many threads get blocks that are about square, which read the least.
  while (shares > kFewThreads && batches * parts * down * across < kLeastTasksPerThread * shares &&
         (down < most_down || across < most_across)) {
    const bool is_tall = rows / down > cols / across;
    ++(across >= most_across || (is_tall && down < most_down) ? down : across);
  }
  blocks = {dims, col_axis - 1, col_axis,
            std::min(rows, round_up(ceil_div(rows, down), gemm.register_rows)),
            std::min(cols, round_up(ceil_div(cols, across), gemm.register_cols))};
}

}  // namespace weft::detail::cpu
