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

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

template <class T>
class TypedGemm {
 public:
  static Gemm table() { return {kRows, kCols, scratch_bytes, multiply, add}; }

 private:
  static constexpr int64_t kCols = kVectors * kLanes<T>;

  struct Pass {
    const T* a;
    const int64_t* a_depth;
    int64_t depth;
    const T* panel;
    int64_t c_stride;
    bool adds;
  };

  template <int Rows, int Vectors>
  [[gnu::noinline]] static void register_block(const Pass& pass, T* c, const int64_t* a_rows) {
    Vec<T> sums[Rows][Vectors] = {};
    const T* a[Rows];
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      a[row] = pass.a + a_rows[row];
      // Keeps each row in a register, where the compiler would add offsets inside the loop.
      asm("" : "+r"(a[row]));
    }
    const T* b = pass.panel;
    const int64_t* const end = pass.a_depth + pass.depth;
#pragma GCC unroll 4
    for (const int64_t* k = pass.a_depth; k != end; ++k, b += kCols) {
      Vec<T> right[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * kLanes<T>);
#pragma GCC unroll 8
      for (int row = 0; row < Rows; ++row) {
        const Vec<T> left = splat(a[row][*k]);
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

  template <int Vectors>
  static void panel_product(const Pass& pass, T* c, const int64_t* a_rows, int64_t rows) {
    for (; rows >= kRows; rows -= kRows, a_rows += kRows, c += kRows * pass.c_stride) {
      register_block<kRows, Vectors>(pass, c, a_rows);
    }
    constexpr void (*kRest[])(const Pass&, T*, const int64_t*) = {
        register_block<1, Vectors>, register_block<2, Vectors>, register_block<3, Vectors>,
        register_block<4, Vectors>, register_block<5, Vectors>};
    if (rows > 0) kRest[rows - 1](pass, c, a_rows);
  }

  // Copies a transposed A into blocks of kRows rows that are contiguous, and points `factors`
  // there.
  static void pack_left(Factors& factors, int64_t rows, int64_t depth, std::byte* scratch) {
    auto* const a_rows = reinterpret_cast<int64_t*>(scratch);
    int64_t* const a_depth = a_rows + rows;
    T* const to = reinterpret_cast<T*>(a_depth + depth);
    const int64_t whole = rows - rows % kRows;
    for (int64_t k = 0; k < depth; ++k) {
      const T* from = reinterpret_cast<const T*>(factors.a) + *factors.a_rows + factors.a_depth[k];
      for (int64_t row = 0; row < whole; row += kRows) {
        std::memcpy(to + row * depth + k * kRows, from + row, kRows * sizeof(T));
      }
      for (int64_t row = whole; row < rows; ++row) {
        to[whole * depth + k * kRows + row - whole] = from[row];
      }
      a_depth[k] = k * kRows;
    }
    for (int64_t row = 0; row < rows; ++row)
      a_rows[row] = (row - row % kRows) * depth + row % kRows;
    factors.a = reinterpret_cast<std::byte*>(to);
    factors.a_rows = a_rows;
    factors.a_depth = a_depth;
  }

  static void pack_right(T* to, const Factors& factors, int64_t first, int64_t cols,
                         int64_t depth) {
    T* const b = reinterpret_cast<T*>(const_cast<std::byte*>(factors.b)) + first * factors.b_step;
    const int64_t* const offsets = factors.b_depth;
    if (cols == kCols && factors.b_step == 1) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t col = 0; col < kCols; col += kLanes<T>) {
          store(to + k * kCols + col, load(b + offsets[k] + col));
        }
      }
      return;
    }
    if (cols < kCols) std::memset(to, 0, depth * kCols * sizeof(T));
    // One copy for each stretch of evenly spaced rows.
    for (int64_t k = 0, end = 1; k < depth; k = end++) {
      const int64_t stride = end < depth ? offsets[end] - offsets[k] : 0;
      while (end < depth && offsets[end] - offsets[end - 1] == stride) ++end;
      const Tile from{reinterpret_cast<std::byte*>(b + offsets[k]), stride, factors.b_step};
      copy_loop(sizeof(T))({reinterpret_cast<std::byte*>(to + k * kCols), kCols, 1}, from, from,
                           from, end - k, cols);
    }
  }

  static int64_t scratch_bytes(int64_t rows, int64_t depth) {
    return round_up((kCols + round_up(rows, kRows)) * depth * sizeof(T) +
                    (rows + depth) * sizeof(int64_t));
  }

  static void multiply(const Tile& c, bool adds, const Factors& given, int64_t rows, int64_t cols,
                       int64_t depth, std::byte* scratch) {
    Factors factors = given;
    T* const panel = reinterpret_cast<T*>(scratch);
    if (factors.a_is_transposed && cols > 2 * kCols) {
      pack_left(factors, rows, depth, scratch + depth * kCols * sizeof(T));
    }
    const Pass pass{
        reinterpret_cast<const T*>(factors.a), factors.a_depth, depth, panel, c.row_stride, adds};
    for (int64_t col = 0; col < cols; col += kCols) {
      const int64_t width = smaller(kCols, cols - col);
      pack_right(panel, factors, col, width, depth);
      const auto product = width <= kLanes<T>       ? panel_product<1>
                           : width <= 2 * kLanes<T> ? panel_product<2>
                                                    : panel_product<kVectors>;
      product(pass, c.row<T>(0) + col, factors.a_rows, rows);
    }
  }

  static void add(std::byte* to, const std::byte* from, int64_t count) {
    T* const sums = reinterpret_cast<T*>(to);
    for (int64_t i = 0; i < count; i += kLanes<T>) {
      store(sums + i, load(sums + i) + load(reinterpret_cast<const T*>(from) + i));
    }
  }
};

}  // namespace

Gemm gemm_for(DType dtype) {
  if (dtype == DType::f32) return TypedGemm<float>::table();
  return dtype == DType::f64 ? TypedGemm<double>::table() : TypedGemm<uint64_t>::table();
}

}  // namespace weft::detail::cpu
