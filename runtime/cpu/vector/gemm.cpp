// B is packed into panels a few vectors wide. A is read one broadcast element at a time.
#include <weft/graph/half.h>
#include <weft/graph/memory.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/simd.h>

#include <array>

namespace weft::detail::cpu::WEFT_LEVEL {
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
  static Gemm table() { return {kRows, kCols, pack_right, pack_left, multiply, add}; }

  template <class Narrow>
  static Gemm widening_table() {
    return {kRows, kCols, pack_narrow_right<Narrow>, pack_left, multiply, add};
  }

 private:
  static constexpr int64_t kCols = kVectors * kLanes<T>;

  struct Pass {
    const T* a;
    const int64_t* a_depth;
    int64_t depth;
    const T* panel;
    int64_t c_stride;
    bool adds;
    Lookahead& ahead;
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
    for (const int64_t* k = pass.a_depth; k != end;) {
      pass.ahead.advance();
      const int64_t* const pause = k + smaller(end - k, Lookahead::kDepthPerAdvance);
#pragma GCC unroll 4
      for (; k != pause; ++k, b += kCols) {
        Vec<T> right[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * kLanes<T>);
#pragma GCC unroll 8
        for (int row = 0; row < Rows; ++row) {
          const Vec<T> left = splat(a[row][*k]);
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v)
            sums[row][v] = multiply_add(left, right[v], sums[row][v]);
        }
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

  using RegisterBlock = void (*)(const Pass& pass, T* c, const int64_t* a_rows);

  template <int Vectors>
  static constexpr std::array<RegisterBlock, kRows> kByRows = {
      register_block<1, Vectors>, register_block<2, Vectors>, register_block<3, Vectors>,
      register_block<4, Vectors>, register_block<5, Vectors>, register_block<6, Vectors>};

  static void pack_left(const LeftFactor& a, std::byte* blocks) {
    T* const to = reinterpret_cast<T*>(blocks);
    const int64_t depth = a.depth;
    const int64_t rows = a.rows;
    const int64_t* const offsets = a.row_offsets;
    uint64_t adjacent = 0;  // A bit for each block whose rows are neighbours in memory.
    for (int64_t row = 0; row + kRows <= rows; row += kRows) {
      bool are_neighbours = true;
      for (int64_t i = 1; i < kRows; ++i) are_neighbours &= offsets[row + i] == offsets[row] + i;
      adjacent |= uint64_t{are_neighbours} << (row / kRows);
    }
    for (int64_t k = 0; k < depth; ++k) {
      const T* from = reinterpret_cast<const T*>(a.data) + a.depth_offsets[k];
      for (int64_t row = 0; row < rows; row += kRows) {
        T* const block = to + row * depth + k * kRows;
        if ((adjacent >> (row / kRows) & 1U) != 0) {
          std::memcpy(block, from + offsets[row], kRows * sizeof(T));
        } else {
          for (int64_t i = 0; i < smaller(kRows, rows - row); ++i)
            block[i] = from[offsets[row + i]];
        }
      }
    }
  }

  static void pack_right(const RightFactor& b, std::byte* panels) {
    T* const to = reinterpret_cast<T*>(panels);
    T* const from = reinterpret_cast<T*>(const_cast<std::byte*>(b.data));
    const int64_t* const offsets = b.depth_offsets;
    const int64_t depth = b.depth;
    // Contiguous rows are read from end to end, a few at once.
    const int64_t whole = b.step == 1 ? b.cols - b.cols % kCols : 0;
    constexpr int64_t kRowsAtOnce = 8;
    for (int64_t first = 0; first < depth; first += kRowsAtOnce) {
      const int64_t end = smaller(depth, first + kRowsAtOnce);
      for (int64_t col = 0; col < whole; col += kCols) {
        for (int64_t k = first; k < end; ++k) {
          for (int64_t i = 0; i < kCols; i += kLanes<T>) {
            store(to + col * depth + k * kCols + i, load(from + offsets[k] + col + i));
          }
        }
      }
    }
    if (whole == b.cols) return;
    if (const int64_t last = b.cols - b.cols % kCols; last < b.cols) {
      std::memset(to + last * depth, 0, depth * kCols * sizeof(T));
    }
    // Anything else takes one copy for each stretch of evenly spaced rows.
    for (int64_t k = 0, end = 1; k < depth; k = end++) {
      const int64_t stride = end < depth ? offsets[end] - offsets[k] : 0;
      while (end < depth && offsets[end] - offsets[end - 1] == stride) ++end;
      for (int64_t col = whole; col < b.cols; col += kCols) {
        const Tile in{reinterpret_cast<std::byte*>(from + offsets[k] + col * b.step), stride,
                      b.step};
        const Tile out{reinterpret_cast<std::byte*>(to + col * depth + k * kCols), kCols, 1};
        copy_loop(sizeof(T))(out, in, in, in, end - k, smaller(kCols, b.cols - col));
      }
    }
  }

  template <class Narrow>
  static void widen(const Narrow* from, int64_t stride, int64_t count, T* to) {
    if (stride == 1) {
      for (int64_t i = 0; i < count; ++i) to[i] = from[i];
    } else {
      for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
    }
  }

  template <class Narrow>
  static void pack_narrow_right(const RightFactor& b, std::byte* panels) {
    constexpr int64_t kDepthAtOnce = 64;
    const int64_t* const offsets = b.depth_offsets;
    bool has_contiguous_columns = true;
    for (int64_t k = 1; k < b.depth; ++k)
      has_contiguous_columns &= offsets[k] == offsets[k - 1] + 1;
    for (int64_t col = 0; col < b.cols; col += kCols) {
      const Narrow* const from = reinterpret_cast<const Narrow*>(b.data) + col * b.step;
      T* const panel = reinterpret_cast<T*>(panels) + col * b.depth;
      const int64_t cols = smaller(kCols, b.cols - col);
      if (cols < kCols) std::memset(panel, 0, b.depth * kCols * sizeof(T));
      if (!has_contiguous_columns) {
        for (int64_t k = 0; k < b.depth; ++k)
          widen(from + offsets[k], b.step, cols, panel + k * kCols);
        continue;
      }
      // Widened along the columns, and then transposed from L1.
      for (int64_t k = 0; k < b.depth; k += kDepthAtOnce) {
        const int64_t depth = smaller(kDepthAtOnce, b.depth - k);
        alignas(kAlignment) T wide[kCols][kDepthAtOnce];
        for (int64_t j = 0; j < cols; ++j) widen(from + offsets[k] + j * b.step, 1, depth, wide[j]);
        const Tile in{reinterpret_cast<std::byte*>(wide), 1, kDepthAtOnce};
        const Tile out{reinterpret_cast<std::byte*>(panel + k * kCols), kCols, 1};
        copy_loop(sizeof(T))(out, in, in, in, depth, cols);
      }
    }
  }

  static void multiply(const Tile& c, bool adds, const LeftFactor& a, const Panels& b, int64_t cols,
                       Lookahead& ahead) {
    ahead.spread_over(ceil_div(a.rows, kRows) * ceil_div(cols, kCols), a.depth);
    Pass pass{reinterpret_cast<const T*>(a.data),
              a.depth_offsets,
              a.depth,
              reinterpret_cast<const T*>(b.data),
              c.row_stride,
              adds,
              ahead};
    for (int64_t col = 0; col < cols; col += kCols, pass.panel += b.height * kCols) {
      const RegisterBlock* by_rows = cols - col <= kLanes<T>       ? &kByRows<1>[0]
                                     : cols - col <= 2 * kLanes<T> ? &kByRows<2>[0]
                                                                   : &kByRows<kVectors>[0];
      for (int64_t row = 0; row < a.rows;) {
        // A block of very few rows has too few sums to hide their latency, so the last two share.
        const int64_t left = a.rows - row;
        const int64_t rows = left <= kRows ? left : left < 2 * kRows ? (left + 1) / 2 : kRows;
        by_rows[rows - 1](pass, c.row<T>(row) + col, a.row_offsets + row);
        row += rows;
      }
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
  if (dtype == DType::f16) return TypedGemm<float>::widening_table<Float16>();
  if (dtype == DType::bf16) return TypedGemm<float>::widening_table<BFloat16>();
  if (dtype == DType::f32) return TypedGemm<float>::table();
  return dtype == DType::f64 ? TypedGemm<double>::table() : TypedGemm<uint64_t>::table();
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
