// B is packed into panels a few vectors wide. A is read one broadcast element at a time.
#include <weft/graph/memory.h>
#include <weft/runtime/cpu/vector/bf16_pairs.h>
#include <weft/runtime/cpu/vector/gemm_packing.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/simd.h>

#include <array>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

template <class T, bool HasPairs = false>
class TypedGemm {
 public:
  template <class Stored>
  static Gemm table() {
    return {kRows, kCols, HasPairs, pack_right<T, Stored>, pack_left<T, Stored>, multiply, add};
  }

 private:
  static constexpr int64_t kCols = kPanelCols<T>;

  struct Pass {
    const T* a;
    const int64_t* a_depth;
    int64_t depth;
    const T* panel;
    int64_t c_stride;
    bool adds;
    Lookahead& ahead;
  };

  static Vec<T> repeated(const T* element) {
    if constexpr (HasPairs) {
      uint32_t pair = 0;
      std::memcpy(&pair, element, sizeof pair);
      return reinterpret_cast<Vec<T>>(splat(pair));
    } else {
      return splat(*element);
    }
  }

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
          const Vec<T> left = repeated(a[row] + *k);
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v)
            sums[row][v] = add_product<HasPairs>(left, right[v], sums[row][v]);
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

Gemm gemm_for(DType left, DType right) {
  if (right == DType::f64) return TypedGemm<double>::table<double>();
  if (right == DType::i64) return TypedGemm<uint64_t>::table<uint64_t>();
  const auto of_one = [](DType dtype) {
    if (dtype == DType::f16) return TypedGemm<float>::table<Float16>();
    if (dtype == DType::bf16) return TypedGemm<float>::table<BFloat16>();
    return TypedGemm<float>::table<float>();
  };
  Gemm gemm = of_one(right);
  gemm.pack_left = of_one(left).pack_left;
  return gemm;
}

Gemm gemm_of_pairs() { return TypedGemm<float, true>::table<Bf16Pair>(); }

}  // namespace weft::detail::cpu::WEFT_LEVEL
