// A panel of B, a few vectors wide, is packed to stay in L1 while the rows of A stream past it.
// A is read where it lies, one broadcast element at a time, unless it is transposed.
#include <weft/graph/memory.h>
#include <weft/runtime/cpu/copy_loops.h>
#include <weft/runtime/cpu/gemm.h>
#include <weft/runtime/cpu/simd.h>

namespace weft::detail::cpu {
namespace {

constexpr int kRows = 6;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kVectors = 4;  // 24 accumulators of 32 registers.
#else
constexpr int kVectors = 2;  // 12 of 16.
#endif
constexpr int64_t kMaxDepth = 256;

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

constexpr int64_t depth_per_pass(int64_t depth) {
  return smaller(depth, round_up(ceil_div(depth, ceil_div(depth, kMaxDepth)), 16));
}

template <class T>
class TypedGemm {
 public:
  static Gemm table() { return {kRows, kCols, scratch_bytes, multiply}; }

 private:
  static constexpr int64_t kCols = kVectors * kLanes<T>;

  struct Pass {
    int64_t depth;
    const T* panel;
    int64_t c_stride;
    bool adds;
  };

  template <int Rows, int Vectors>
  [[gnu::noinline]] static void register_block(const Pass& pass, T* c, const T* a,
                                               int64_t row_stride, int64_t depth_stride) {
    Vec<T> sums[Rows][Vectors] = {};
    const T* b = pass.panel;
    const T* const end = b + pass.depth * kCols;
#pragma GCC unroll 4
    for (; b != end; b += kCols, a += depth_stride) {
      Vec<T> right[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * kLanes<T>);
#pragma GCC unroll 8
      for (int row = 0; row < Rows; ++row) {
        const Vec<T> left = splat(a[row * row_stride]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[row][v] = multiply_add(left, right[v], sums[row][v]);
      }
    }
    const int64_t c_stride = pass.c_stride;
    const bool adds = pass.adds;
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        T* to = c + row * c_stride + v * kLanes<T>;
        store(to, adds ? load(to) + sums[row][v] : sums[row][v]);
      }
    }
  }

  // `block_stride` is the distance between blocks of kRows rows of A.
  template <int Vectors>
  static void panel_product(const Pass& pass, T* c, const Tile& a, int64_t block_stride,
                            int64_t rows) {
    const T* from = a.row<T>(0);
    for (; rows >= kRows; rows -= kRows, from += block_stride, c += kRows * pass.c_stride) {
      register_block<kRows, Vectors>(pass, c, from, a.row_stride, a.col_stride);
    }
    constexpr void (*kRest[])(const Pass&, T*, const T*, int64_t, int64_t) = {
        register_block<1, Vectors>, register_block<2, Vectors>, register_block<3, Vectors>,
        register_block<4, Vectors>, register_block<5, Vectors>};
    if (rows > 0) kRest[rows - 1](pass, c, from, a.row_stride, a.col_stride);
  }

  // From a matrix that is contiguous down its columns, into blocks of kRows rows that are too.
  static void pack_left(T* to, const Tile& a, int64_t rows, int64_t depth) {
    const int64_t whole = rows - rows % kRows;
    for (int64_t k = 0; k < depth; ++k) {
      const T* from = a.row<T>(0) + k * a.col_stride;
      for (int64_t row = 0; row < whole; row += kRows) {
        std::memcpy(to + row * depth + k * kRows, from + row, kRows * sizeof(T));
      }
      for (int64_t row = whole; row < rows; ++row) {
        to[whole * depth + k * kRows + row - whole] = from[row];
      }
    }
  }

  static void pack_right(T* to, const Tile& b, int64_t depth, int64_t cols) {
    if (cols == kCols && b.col_stride == 1) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t col = 0; col < kCols; col += kLanes<T>) {
          store(to + k * kCols + col, load(b.row<T>(k) + col));
        }
      }
      return;
    }
    if (cols < kCols) std::memset(to, 0, depth * kCols * sizeof(T));
    copy_loop(sizeof(T))({reinterpret_cast<std::byte*>(to), kCols, 1}, b, b, b, depth, cols);
  }

  static Tile at(const Tile& tile, int64_t row, int64_t col) {
    return {reinterpret_cast<std::byte*>(tile.row<T>(row) + col * tile.col_stride), tile.row_stride,
            tile.col_stride};
  }

  static int64_t scratch_bytes(int64_t rows, int64_t depth) {
    return round_up((kCols + round_up(rows, kRows)) * depth_per_pass(depth) * sizeof(T));
  }

  static void multiply(const Tile& c, const Tile& a, const Tile& b, int64_t rows, int64_t cols,
                       int64_t depth, std::byte* scratch) {
    const int64_t step = depth_per_pass(depth);
    T* const panel = reinterpret_cast<T*>(scratch);
    T* const packed = panel + step * kCols;
    const bool packs_left = a.row_stride == 1 && a.col_stride > kCols && cols > 2 * kCols;
    for (int64_t k = 0; k < depth; k += step) {
      const Pass pass{smaller(step, depth - k), panel, c.row_stride, k > 0};
      Tile left = at(a, 0, k);
      if (packs_left) {
        pack_left(packed, left, rows, pass.depth);
        left = {reinterpret_cast<std::byte*>(packed), 1, kRows};
      }
      const int64_t block_stride = kRows * (packs_left ? pass.depth : a.row_stride);
      for (int64_t col = 0; col < cols; col += kCols) {
        const int64_t width = smaller(kCols, cols - col);
        pack_right(panel, at(b, k, col), pass.depth, width);
        const auto product = width <= kLanes<T>       ? panel_product<1>
                             : width <= 2 * kLanes<T> ? panel_product<2>
                                                      : panel_product<kVectors>;
        product(pass, c.row<T>(0) + col, left, block_stride, rows);
      }
    }
  }
};

}  // namespace

Gemm gemm_for(DType dtype) {
  if (dtype == DType::f32) return TypedGemm<float>::table();
  return dtype == DType::f64 ? TypedGemm<double>::table() : TypedGemm<uint64_t>::table();
}

}  // namespace weft::detail::cpu
