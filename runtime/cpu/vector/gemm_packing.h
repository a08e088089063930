// Copies of a product's factors, in the order and the type in which its register blocks read them.
#pragma once

#include <weft/graph/half.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/simd.h>

namespace weft::detail::cpu::WEFT_LEVEL {

constexpr int kRows = 6;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kVectors = 4;  // 24 accumulators of 32 registers.
#else
constexpr int kVectors = 2;  // 12 of 16.
#endif

template <class T>
constexpr int64_t kPanelCols = kVectors* kLanes<T>;

/// Stands for bf16 that is packed two steps of the depth to a word, and not widened.
struct Bf16Pair {};

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

inline bool are_neighbours(const int64_t* offsets, int64_t count) {
  bool are = true;
  for (int64_t i = 1; i < count; ++i) are &= offsets[i] == offsets[0] + i;
  return are;
}

/// One packed step of the depth, from which the element at any offset across it can be read.
template <class T, class Stored>
struct DepthStep {
  using Packed = T;
  static constexpr int64_t kDepth = 1;

  DepthStep(const std::byte* data, const int64_t* depth_offsets, int64_t /*depth*/, int64_t step)
      : from(reinterpret_cast<const Stored*>(data) + depth_offsets[step]) {}
  Packed operator[](int64_t offset) const { return from[offset]; }

  const Stored* from;
};

template <>
struct DepthStep<float, Bf16Pair> {
  using Packed = uint32_t;
  static constexpr int64_t kDepth = 2;

  DepthStep(const std::byte* data, const int64_t* depth_offsets, int64_t depth, int64_t step)
      : low(reinterpret_cast<const uint16_t*>(data) + depth_offsets[2 * step]),
        high(reinterpret_cast<const uint16_t*>(data) +
             depth_offsets[smaller(2 * step + 1, depth - 1)]),
        kept(2 * step + 1 < depth ? 0xffffffffU : 0xffffU) {}
  Packed operator[](int64_t offset) const {
    return (low[offset] | uint32_t{high[offset]} << 16) & kept;
  }

  const uint16_t* low;
  const uint16_t* high;
  uint32_t kept;
};

// For a factor whose depth is contiguous. Each row stays a row.
template <class T, class Stored>
LeftFactor pack_left_by_rows(const LeftFactor& a, std::byte* packed, int64_t* tables) {
  using Step = DepthStep<T, Stored>;
  const int64_t steps = ceil_div(a.depth, Step::kDepth);
  const int64_t stride = round_up(steps, kLanes<T>) + kAlignment / sizeof(T);
  for (int64_t row = 0; row < a.rows; ++row) {
    tables[row] = row * stride;
    T* const to = reinterpret_cast<T*>(packed) + row * stride;
    const int64_t first = a.row_offsets[row] + a.depth_offsets[0];
    if constexpr (Step::kDepth == 2) {
      to[steps - 1] = 0;
      std::memcpy(to, reinterpret_cast<const uint16_t*>(a.data) + first,
                  a.depth * sizeof(uint16_t));
    } else {
      const Stored* const from = reinterpret_cast<const Stored*>(a.data) + first;
      for (int64_t step = 0; step < steps; ++step) to[step] = from[step];
    }
  }
  for (int64_t step = 0; step < steps; ++step) tables[a.rows + step] = step;
  return {packed, tables, tables + a.rows, a.rows, steps};
}

// For any other. The rows lie side by side for each step.
template <class T, class Stored>
LeftFactor pack_left_by_steps(const LeftFactor& a, std::byte* packed, int64_t* tables) {
  using Step = DepthStep<T, Stored>;
  const int64_t steps = ceil_div(a.depth, Step::kDepth);
  const int64_t rows = a.rows;
  const int64_t* const offsets = a.row_offsets;
  uint64_t adjacent = 0;  // A bit for each vector of rows that are neighbours in memory.
  for (int64_t row = 0; row + kLanes<T> <= rows; row += kLanes<T>)
    adjacent |= uint64_t{are_neighbours(offsets + row, kLanes<T>)} << (row / kLanes<T>);
  for (int64_t step = 0; step < steps; ++step) {
    const Step from(a.data, a.depth_offsets, a.depth, step);
    auto* const to = reinterpret_cast<typename Step::Packed*>(packed) + step * rows;
    uint64_t flags = adjacent;
    for (int64_t row = 0; row < rows; row += kLanes<T>, flags >>= 1) {
      if ((flags & 1U) != 0) {
        const int64_t first = offsets[row];
#pragma omp simd
        for (int lane = 0; lane < kLanes<T>; ++lane) to[row + lane] = from[first + lane];
      } else {
        for (int64_t i = row; i < smaller(rows, row + kLanes<T>); ++i) to[i] = from[offsets[i]];
      }
    }
    tables[rows + step] = step * rows;
  }
  for (int64_t row = 0; row < rows; ++row) tables[row] = row;
  return {packed, tables, tables + rows, rows, steps};
}

// Whether each pair of bf16 is an aligned word already.
inline bool has_whole_pairs(const LeftFactor& a) {
  int64_t odd = a.depth | reinterpret_cast<intptr_t>(a.data) / intptr_t{sizeof(uint16_t)};
  int64_t gaps = 0;
  for (int64_t row = 0; row < a.rows; ++row) odd |= a.row_offsets[row];
  for (int64_t k = 0; k + 1 < a.depth; k += 2) {
    odd |= a.depth_offsets[k];
    gaps |= a.depth_offsets[k + 1] - a.depth_offsets[k] - 1;
  }
  return (odd & 1) == 0 && gaps == 0;
}

inline LeftFactor pairs_in_place(const LeftFactor& a, int64_t* tables) {
  const int64_t rows = a.rows;
  const int64_t steps = a.depth / 2;
  for (int64_t row = 0; row < rows; ++row) tables[row] = a.row_offsets[row] / 2;
  for (int64_t step = 0; step < steps; ++step) tables[rows + step] = a.depth_offsets[2 * step] / 2;
  return {a.data, tables, tables + rows, rows, steps};
}

template <class T, class Stored>
LeftFactor pack_left(const LeftFactor& a, std::byte* packed, int64_t* tables) {
  if (std::is_same_v<Stored, Bf16Pair> && has_whole_pairs(a)) return pairs_in_place(a, tables);
  return are_neighbours(a.depth_offsets, a.depth)
             ? pack_left_by_rows<T, Stored>(a, packed, tables)
             : pack_left_by_steps<T, Stored>(a, packed, tables);
}

template <class T>
void pack_plain_right(const RightFactor& b, std::byte* panels) {
  constexpr int64_t kCols = kPanelCols<T>;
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
      const Tile in{reinterpret_cast<std::byte*>(from + offsets[k] + col * b.step), stride, b.step};
      const Tile out{reinterpret_cast<std::byte*>(to + col * depth + k * kCols), kCols, 1};
      copy_loop(sizeof(T))(out, in, in, in, end - k, smaller(kCols, b.cols - col));
    }
  }
}

template <class Narrow>
void widen(const Narrow* from, int64_t stride, int64_t count, float* to) {
  if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = from[i];
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
  }
}

template <class Narrow>
void pack_narrow_right(const RightFactor& b, std::byte* panels) {
  using T = float;
  constexpr int64_t kCols = kPanelCols<T>;
  constexpr int64_t kDepthAtOnce = 64;
  const int64_t* const offsets = b.depth_offsets;
  const bool has_contiguous_columns = are_neighbours(offsets, b.depth);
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

inline void pack_paired_right(const RightFactor& b, std::byte* panels) {
  constexpr int64_t kCols = kPanelCols<float>;
  const int64_t steps = ceil_div(b.depth, 2);
  auto* const to = reinterpret_cast<uint32_t*>(panels);
  if (const int64_t last = b.cols - b.cols % kCols; last < b.cols)
    std::memset(to + last * steps, 0, steps * kCols * sizeof(uint32_t));
  // Contiguous columns hold their pairs already.
  const std::byte* const first = b.data + b.depth_offsets[0] * int64_t{sizeof(uint16_t)};
  const bool has_words = are_neighbours(b.depth_offsets, b.depth) && b.step % 2 == 0 &&
                         reinterpret_cast<uintptr_t>(first) % sizeof(uint32_t) == 0;
  const int64_t copied = has_words ? b.depth / 2 : 0;
  for (int64_t col = 0; copied > 0 && col < b.cols; col += kCols) {
    const Tile in{const_cast<std::byte*>(first) + col * b.step * int64_t{sizeof(uint16_t)}, 1,
                  b.step / 2};
    const Tile out{reinterpret_cast<std::byte*>(to + col * steps), kCols, 1};
    copy_loop(sizeof(uint32_t))(out, in, in, in, copied, smaller(kCols, b.cols - col));
  }
  for (int64_t step = copied; step < steps; ++step) {
    const DepthStep<float, Bf16Pair> from(b.data, b.depth_offsets, b.depth, step);
    for (int64_t col = 0; col < b.cols; col += kCols) {
      uint32_t* const row = to + col * steps + step * kCols;
      const int64_t cols = smaller(kCols, b.cols - col);
      if (b.step == 1) {
        for (int64_t j = 0; j < cols; ++j) row[j] = from[col + j];
      } else {
        for (int64_t j = 0; j < cols; ++j) row[j] = from[(col + j) * b.step];
      }
    }
  }
}

template <class T, class Stored>
Panels pack_right(const RightFactor& b, std::byte* panels) {
  if constexpr (std::is_same_v<Stored, T>) {
    pack_plain_right<T>(b, panels);
  } else if constexpr (std::is_same_v<Stored, Bf16Pair>) {
    pack_paired_right(b, panels);
  } else {
    pack_narrow_right<Stored>(b, panels);
  }
  return {panels, ceil_div(b.depth, DepthStep<T, Stored>::kDepth)};
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
