#include <weft/graph/half.h>
#include <weft/graph/memory.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/simd.h>

#include <array>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

/// `Stored` is the type of the right factor. One vector of bf16 widens to two of f32 without a
/// shuffle if those take its even and its odd elements, so the packed rows are in that order.
template <class T, class Stored>
class TypedDots {
 public:
  static Dots table() { return {kUnit, pack_row, multiply}; }

 private:
  static constexpr int kParts = sizeof(T) / sizeof(Stored);  // NOLINT(bugprone-sizeof-expression)
  static constexpr int64_t kUnit = kParts * kLanes<T>;
  static constexpr int kMostRows = 3;
  static constexpr int kColumns = 4;
  // Far enough ahead for memory's latency. A factor that is worth this kernel is rarely in a cache.
  static constexpr int64_t kColumnsAhead = 2 * kColumns;

  static void pack_row(const std::byte* row, int64_t stride, int64_t depth, std::byte* packed) {
    const T* const from = reinterpret_cast<const T*>(row);
    T* to = reinterpret_cast<T*>(packed);
    for (int64_t first = 0; first < depth; first += kUnit) {
      for (int part = 0; part < kParts; ++part) {
        for (int64_t k = first + part; k < first + kUnit; k += kParts)
          *to++ = k < depth ? from[k * stride] : 0;
      }
    }
  }

  template <int Part>
  static Vec<T> widened(const Stored* unit) {
    Vec<uint32_t> words;
    std::memcpy(&words, unit, sizeof words);
    if constexpr (kParts == 2) words = Part == 0 ? words << 16 : words & 0xffff0000U;
    return reinterpret_cast<Vec<T>>(words);
  }

  template <int Rows, int Part>
  [[gnu::always_inline]] static void add_part(Vec<T> (&sums)[Rows][kColumns], const T* a,
                                              int64_t a_stride,
                                              const std::array<const Stored*, kColumns>& b,
                                              int64_t k) {
#pragma GCC unroll 4
    for (int col = 0; col < kColumns; ++col) {
      const Vec<T> right = widened<Part>(b[col] + k);
#pragma GCC unroll 4
      for (int row = 0; row < Rows; ++row)
        sums[row][col] =
            multiply_add(load(a + row * a_stride + Part * kLanes<T>), right, sums[row][col]);
    }
    if constexpr (Part + 1 < kParts) add_part<Rows, Part + 1>(sums, a, a_stride, b, k);
  }

  // Columns beyond the last repeat it, and are not stored.
  template <int Rows>
  [[gnu::noinline]] static void block(T* c, int64_t c_stride, const T* a, const DotColumns& b,
                                      int64_t first, bool prefetches) {
    const int64_t a_stride = round_up(b.depth, kUnit);
    const int64_t whole = b.depth - b.depth % kUnit;
    std::array<const Stored*, kColumns> columns;
    for (int col = 0; col < kColumns; ++col) {
      const int64_t index = first + col < b.cols ? first + col : b.cols - 1;
      columns[col] = reinterpret_cast<const Stored*>(b.data) + index * b.stride;
    }
    const int64_t ahead = prefetches ? kColumnsAhead * b.stride * int64_t{sizeof(Stored)} : 0;
    Vec<T> sums[Rows][kColumns] = {};
    for (int64_t k = 0; k < whole; k += kUnit) {
#pragma GCC unroll 4
      for (const Stored* column : columns) {
        const intptr_t address = reinterpret_cast<intptr_t>(column + k) + ahead;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the factor.
        __builtin_prefetch(reinterpret_cast<const void*>(address));
      }
      add_part<Rows, 0>(sums, a + k, a_stride, columns, k);
    }
    if (whole < b.depth) {
      Stored tails[kColumns][kUnit] = {};
      for (int col = 0; col < kColumns; ++col) {
        std::memcpy(tails[col], columns[col] + whole, (b.depth - whole) * sizeof(Stored));
        columns[col] = tails[col];
      }
      add_part<Rows, 0>(sums, a + whole, a_stride, columns, 0);
    }
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (int col = 0; col < kColumns; ++col) {
        if (first + col < b.cols) c[row * c_stride + first + col] = total_of(sums[row][col]);
      }
    }
  }

  static void multiply(const Tile& c, const std::byte* packed, int64_t rows, const DotColumns& b) {
    constexpr std::array kByRows{block<1>, block<2>, block<kMostRows>};
    const T* const a = reinterpret_cast<const T*>(packed);
    for (int64_t first = 0; first < b.cols; first += kColumns) {
      for (int64_t row = 0; row < rows; row += kMostRows) {
        const int64_t count = rows - row < kMostRows ? rows - row : kMostRows;
        kByRows[count - 1](c.row<T>(row), c.row_stride, a + row * round_up(b.depth, kUnit), b,
                           first, row == 0);
      }
    }
  }
};

}  // namespace

std::optional<Dots> dots_for(DType dtype) {
  if (dtype == DType::f32) return TypedDots<float, float>::table();
  if (dtype == DType::f64) return TypedDots<double, double>::table();
  if (dtype == DType::bf16) return TypedDots<float, BFloat16>::table();
  return std::nullopt;
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
