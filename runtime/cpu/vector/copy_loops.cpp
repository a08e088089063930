#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/simd.h>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

template <class T>
void copy_elements(Tile out, Tile in, int64_t first_row, int64_t rows, int64_t first_col,
                   int64_t cols) {
  // The longer side is the inner loop.
  for (; cols - first_col < 4 && rows - first_row > 4 && first_col < cols; ++first_col) {
    for (int64_t row = first_row; row < rows; ++row) {
      std::memcpy(out.row<T>(row) + first_col * out.col_stride,
                  in.row<T>(row) + first_col * in.col_stride, sizeof(T));
    }
  }
  if (first_col == cols) return;
  for (int64_t row = first_row; row < rows; ++row) {
    T* to = out.row<T>(row);
    const T* from = in.row<T>(row);
    for (int64_t col = first_col; col < cols; ++col) {
      std::memcpy(to + col * out.col_stride, from + col * in.col_stride, sizeof(T));
    }
  }
}

// `in` is contiguous down its columns and `out` along its rows. What does not fill a square of
// `Line`s takes narrower ones.
template <class T, class Line = Packet<T>>
void transpose(Tile out, Tile in, int64_t rows, int64_t cols) {
  using Narrower = typename Eigen::internal::unpacket_traits<Line>::half;
  constexpr int kSide = sizeof(Line) / sizeof(T);
  const int64_t whole_rows = rows - rows % kSide;
  const int64_t whole_cols = cols - cols % kSide;
  for (int64_t row = 0; row < whole_rows; row += kSide) {
    for (int64_t col = 0; col < whole_cols; col += kSide) {
      Eigen::internal::PacketBlock<Line, kSide> block;
      const T* from = in.row<T>(row) + col * in.col_stride;
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i)
        block.packet[i] = Eigen::internal::ploadu<Line>(from + i * in.col_stride);
      Eigen::internal::ptranspose(block);
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i)
        Eigen::internal::pstoreu(out.row<T>(row + i) + col, block.packet[i]);
    }
  }
  const auto transpose_rest = [&](int64_t row, int64_t height, int64_t col, int64_t width) {
    if (height == 0 || width == 0) return;
    if constexpr (sizeof(Narrower) < sizeof(Line)) {
      const auto from = [&](const Tile& tile) {
        return Tile{reinterpret_cast<std::byte*>(tile.row<T>(row) + col * tile.col_stride),
                    tile.row_stride, tile.col_stride};
      };
      transpose<T, Narrower>(from(out), from(in), height, width);
    } else {
      copy_elements<T>(out, in, row, row + height, col, col + width);
    }
  };
  transpose_rest(0, whole_rows, whole_cols, cols - whole_cols);
  transpose_rest(whole_rows, rows - whole_rows, 0, cols);
}

// T only sets the width: elements are moved and never computed with.
template <class T>
void copy(const Tile& destination, const Tile& source, const Tile& /*b*/, const Tile& /*c*/,
          int64_t rows, int64_t cols) {
  const Tile out = destination;
  const Tile in = source;
  if (out.col_stride == 1 && in.col_stride == 1) {
    const int64_t whole = cols - cols % kLanes<T>;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < whole; col += kLanes<T>) {
        store(out.row<T>(row) + col, load(in.row<T>(row) + col));
      }
    }
    if (whole < cols) copy_elements<T>(out, in, 0, rows, whole, cols);
    return;
  }
  if (out.col_stride == 1 && in.col_stride == 0) {
    for (int64_t row = 0; row < rows; ++row) {
      T value;
      std::memcpy(&value, in.row<T>(row), sizeof value);
      T* to = out.row<T>(row);
      for (int64_t col = 0; col < cols; ++col) std::memcpy(to + col, &value, sizeof value);
    }
    return;
  }
  if constexpr (kHasPacket<T>) {
    if (out.col_stride == 1 && in.row_stride == 1) return transpose<T>(out, in, rows, cols);
    if (out.row_stride == 1 && in.col_stride == 1) {
      return transpose<T>({out.data, out.col_stride, 1}, {in.data, 1, in.row_stride}, cols, rows);
    }
  }
  copy_elements<T>(out, in, 0, rows, 0, cols);
}

template <class T>
void iota(const Tile& out, const Tile& a, const Tile& /*b*/, const Tile& /*c*/, int64_t rows,
          int64_t cols) {
  const auto step = static_cast<T>(a.col_stride);
  for (int64_t row = 0; row < rows; ++row) {
    auto index = static_cast<T>(*a.row<int64_t>(0) + row * a.row_stride);
    T* to = out.row<T>(row);
    for (int64_t col = 0; col < cols; ++col, index += step) to[col] = index;
  }
}

}  // namespace

TileLoop copy_loop(int64_t element_bytes) {
  switch (element_bytes) {
    case 1: return copy<uint8_t>;
    case 2: return copy<uint16_t>;
    case 4: return copy<float>;
    default: return copy<double>;
  }
}

TileLoop iota_loop(int64_t element_bytes) {
  return element_bytes == 4 ? iota<uint32_t> : iota<uint64_t>;
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
