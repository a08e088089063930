#include <weft/graph/half.h>
#include <weft/graph/memory.h>
#include <weft/runtime/cpu/vector/bf16_pairs.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/reduce_groups.h>
#include <weft/runtime/cpu/vector/reducers.h>

#include <array>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

/// `Stored` is the type of the right factor, and `Left` that of the rows. One vector of bf16 widens
/// to two of f32 without a shuffle if those take its even and its odd elements, so packed rows of
/// f32 are in that order. With rows of bf16 nothing is widened.
template <class T, class Stored, class Left = T>
class TypedDots {
 public:
  static Dots table() {
    constexpr int kMostWideRows = kLanes<T> <= 8 ? kMostRows : 4 * kMostRows;
    return {kUnit, kHasPairs ? kMostStreamingRows : kMostWideRows, pack_row, multiply};
  }

 private:
  static constexpr bool kHasPairs = !std::is_same_v<Left, T>;
  static constexpr int kParts = kLanes<Stored> / kLanes<Left>;
  static constexpr int64_t kUnit = kLanes<Stored>;
  static constexpr int kMostRows = 4;
  // Far enough ahead for memory's latency. A factor that is worth this kernel is rarely in a cache.
  static constexpr int64_t kBytesAhead = 768;

  static void pack_row(const std::byte* row, int64_t stride, int64_t depth, std::byte* packed) {
    const auto* const from = reinterpret_cast<const Left*>(row);
    auto* to = reinterpret_cast<Left*>(packed);
    for (int64_t first = 0; first < depth; first += kUnit) {
      for (int part = 0; part < kParts; ++part) {
        for (int64_t k = first + part; k < first + kUnit; k += kParts)
          *to++ = k < depth ? from[k * stride] : Left{};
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

  template <int Rows, size_t Columns, int Part>
  [[gnu::always_inline]] static void add_part(Vec<T> (&sums)[Rows][Columns], const Left* a,
                                              int64_t a_stride,
                                              const std::array<const Stored*, Columns>& b,
                                              int64_t k) {
    Vec<T> right[Columns];
#pragma GCC unroll 4
    for (size_t col = 0; col < Columns; ++col) right[col] = widened<Part>(b[col] + k);
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
      const Vec<T> left = load(reinterpret_cast<const T*>(a + row * a_stride) + Part * kLanes<T>);
#pragma GCC unroll 4
      for (size_t col = 0; col < Columns; ++col)
        sums[row][col] = add_product<kHasPairs>(left, right[col], sums[row][col]);
    }
    if constexpr (Part + 1 < kParts) add_part<Rows, Columns, Part + 1>(sums, a, a_stride, b, k);
  }

  // What a block asks for meanwhile, in bytes from the start of each of its columns.
  struct Fetching {
    int64_t first;
    int64_t step;  // For each unit of the depth.
  };

  template <int Rows, size_t Columns>
  [[gnu::always_inline]] static void store_totals(const Vec<T> (&sums)[Rows][Columns], T* totals) {
    constexpr int kCount = Rows * Columns;
#pragma GCC unroll 8
    for (int first = 0; first < kCount; first += kLanes<T>) {
      Vec<T> some[kLanes<T>];
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        const int index = first + lane < kCount ? first + lane : kCount - 1;
        some[lane] = sums[index / Columns][index % Columns];
      }
      store(totals + first, fold_each<reducers::Add<T>>(some));
    }
  }

  // Of the columns `first`, `first + gap` and so on. Those beyond the last repeat it, and are not
  // stored.
  template <int Rows, size_t Columns>
  [[gnu::noinline, WEFT_FLATTEN]] static void block(T* c, int64_t c_stride, const Left* a,
                                                    const DotColumns& b, int64_t first, int64_t gap,
                                                    Fetching fetching) {
    const int64_t a_stride = round_up(b.depth, kUnit);
    const int64_t whole = b.depth - b.depth % kUnit;
    std::array<const Stored*, Columns> columns;
    for (int64_t index = first; const Stored*& column : columns) {
      column = reinterpret_cast<const Stored*>(b.data) +
               (index < b.cols ? index : b.cols - 1) * b.stride;
      index += gap;
    }
    Vec<T> sums[Rows][Columns] = {};
    for (int64_t k = 0, ahead = fetching.first; k < whole; k += kUnit, ahead += fetching.step) {
#pragma GCC unroll 4
      for (const Stored* column : columns) prefetch(column, ahead);
      add_part<Rows, Columns, 0>(sums, a + k, a_stride, columns, k);
    }
    if (whole < b.depth) {
      Stored tails[Columns][kUnit] = {};
      for (size_t col = 0; col < Columns; ++col) {
        std::memcpy(tails[col], columns[col] + whole, (b.depth - whole) * sizeof(Stored));
        columns[col] = tails[col];
      }
      add_part<Rows, Columns, 0>(sums, a + whole, a_stride, columns, 0);
    }
    T totals[Rows * Columns + kLanes<T>];
    store_totals(sums, totals);
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (int col = 0; col < int{Columns}; ++col) {
        const int64_t index = first + col * gap;
        if (index < b.cols) c[row * c_stride + index] = totals[row * Columns + col];
      }
    }
  }

  // The columns of a block lie far apart. Each then goes on in memory where the last one ended, and
  // memory is fastest for a few such long streams.
  template <size_t Columns>
  static void multiply_in_streams(const Tile& c, const Left* a, int64_t rows, const DotColumns& b) {
    constexpr std::array kByRows{block<1, Columns>, block<2, Columns>, block<3, Columns>,
                                 block<kMostRows, Columns>};
    const int64_t gap = ceil_div(b.cols, Columns);
    const int64_t passes = ceil_div(rows, kMostRows);
    const int64_t col_bytes = b.stride * int64_t{sizeof(Stored)};
    const int64_t share = b.depth * int64_t{sizeof(Stored)} / passes;
    for (int64_t first = 0; first < gap; ++first) {
      // With several passes over the same columns, each asks for a share of the next ones.
      Fetching fetching{passes == 1 ? kBytesAhead : col_bytes, kVectorBytes / passes};
      for (int64_t row = 0; row < rows; row += kMostRows) {
        const int64_t count = rows - row < kMostRows ? rows - row : kMostRows;
        kByRows[count - 1](c.row<T>(row), c.row_stride, a + row * round_up(b.depth, kUnit), b,
                           first, gap, fetching);
        fetching.first += share;
      }
    }
  }

  static void multiply(const Tile& c, const std::byte* packed, int64_t rows, const DotColumns& b) {
    const auto* const a = reinterpret_cast<const Left*>(packed);
    // With 16 registers, there is no room for more sums.
    if (kVectorBytes < 64 && rows > 2) return multiply_in_streams<3>(c, a, rows, b);
    multiply_in_streams<4>(c, a, rows, b);
  }
};

}  // namespace

std::optional<Dots> dots_for(DType left, DType right) {
  if (right == DType::f32) return TypedDots<float, float>::table();
  if (right == DType::f64) return TypedDots<double, double>::table();
  if (left == DType::bf16 && right == DType::bf16)
    return TypedDots<float, BFloat16, BFloat16>::table();
  if (right == DType::bf16) return TypedDots<float, BFloat16>::table();
  return std::nullopt;
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
