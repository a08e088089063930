#include <weft/runtime/cpu/reduce_groups.h>
#include <weft/runtime/cpu/reduce_loops.h>
#include <weft/runtime/cpu/reducers.h>

namespace weft::detail::cpu {
namespace {

// Turns Count vectors of consecutive rows, each Count long, into one vector per column.
template <int Count, class V>
void split_columns(V* vectors) {
#pragma GCC unroll 4
  for (int round = 1; round < Count; round *= 2) {
    V sorted[Count];
#pragma GCC unroll 8
    for (int i = 0; i < Count / 2; ++i) {
      sorted[i] = even_lanes(vectors[2 * i], vectors[2 * i + 1]);
      sorted[Count / 2 + i] = odd_lanes(vectors[2 * i], vectors[2 * i + 1]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) vectors[i] = sorted[i];
  }
}

template <class Reducer>
class Loops {
 public:
  static ReduceLoops table() { return {kPlanes, kWidth, fold_rows, fold_columns, merge, finish}; }

 private:
  using T = typename Reducer::Element;
  using State = typename Reducer::State;
  static constexpr int kPlanes = sizeof(State) / kVectorBytes;
  static constexpr int64_t kWidth = kLanes<T>;

  static T* plane(const Partials& partials, int index) {
    return reinterpret_cast<T*>(partials.data + index * partials.plane_bytes);
  }

  static State read(const Partials& partials, int64_t output) {
    State state;
    for (int i = 0; i < kPlanes; ++i) state[i] = load(plane(partials, i) + output);
    return state;
  }

  static void absorb(const Partials& partials, int64_t output, State state, int64_t count) {
    if (partials.count > 0) {
      state = Reducer::merge(read(partials, output), state, static_cast<double>(partials.count),
                             static_cast<double>(count));
    }
    for (int i = 0; i < kPlanes; ++i) store(plane(partials, i) + output, state[i]);
  }

  // For outputs that no whole vector load serves: input `i` of lane `j` is at i * step + j *
  // stride.
  [[gnu::noinline]] static State fold_strided(const T* from, int64_t count, int64_t step,
                                              int64_t lanes, int64_t stride) {
    return Reducer::fold(column_group<T>(count, [=](int64_t i) {
      Vec<T> input{};
      for (int64_t lane = 0; lane < kWidth; ++lane) {
        input[lane] = from[i * step + (lane < lanes ? lane * stride : 0)];
      }
      return input;
    }));
  }

  // Returns the number of rows done.
  template <int Count>
  static int64_t fold_packed_rows(const T* data, int64_t rows, const Partials partials) {
    int64_t row = 0;
    for (; row + kWidth <= rows; row += kWidth) {
      Vec<T> columns[Count];
      for (int i = 0; i < Count; ++i) columns[i] = load(data + row * Count + i * kWidth);
      split_columns<Count>(columns);
      const auto group = column_group<T>(Count, [&](int64_t i) { return columns[i]; });
      absorb(partials, row, Reducer::fold(group), Count);
    }
    return row;
  }

  [[gnu::flatten]] static void fold_rows(const Tile& tile, int64_t rows, int64_t cols,
                                         const Partials& partials) {
    int64_t row = 0;
    if (tile.row_stride == cols) {
      if (cols == 2) row = fold_packed_rows<2>(tile.row<T>(0), rows, partials);
      if (cols == 4) row = fold_packed_rows<4>(tile.row<T>(0), rows, partials);
      if (cols == 8 && kWidth > 8) row = fold_packed_rows<8>(tile.row<T>(0), rows, partials);
    }
    for (; row < rows; row += kWidth) {
      const T* from = tile.row<T>(row);
      const int64_t lanes = rows - row < kWidth ? rows - row : kWidth;
      absorb(partials, row,
             cols < kWidth ? fold_strided(from, cols, 1, lanes, tile.row_stride)
                           : Reducer::fold(RowGroup<T>{from, tile.row_stride, lanes, cols}),
             cols);
    }
  }

  [[gnu::flatten]] static void fold_columns(const Tile& tile, int64_t rows, int64_t cols,
                                            const Partials& target) {
    const Partials partials = target;
    const T* data = tile.row<T>(0);
    const int64_t stride = tile.row_stride;
    int64_t col = 0;
    for (; col + kWidth <= cols; col += kWidth) {
      const auto input = [=](int64_t row) { return load(data + row * stride + col); };
      absorb(partials, col, Reducer::fold(column_group<T>(rows, input)), rows);
    }
    if (col < cols)
      absorb(partials, col, fold_strided(data + col, rows, stride, cols - col, 1), rows);
  }

  static void merge(const Partials& into, const Partials& from, int64_t outputs) {
    for (int64_t output = 0; output < outputs; output += kWidth) {
      absorb(into, output, read(from, output), from.count);
    }
  }

  static void finish(const Partials& partials, int64_t outputs) {
    if (kPlanes == 1) return;
    for (int64_t output = 0; output < outputs; output += kWidth) {
      store(plane(partials, 0) + output, Reducer::finish(read(partials, output)));
    }
  }
};

template <class T>
ReduceLoops extreme_loops(Reducer reducer) {
  return reducer == Reducer::max ? Loops<reducers::Plain<T, reducers::Max>>::table()
                                 : Loops<reducers::Plain<T, reducers::Min>>::table();
}

template <class T>
ReduceLoops total_loops(Reducer reducer) {
  return reducer == Reducer::sum ? Loops<reducers::Plain<T, reducers::Add>>::table()
                                 : Loops<reducers::Plain<T, reducers::Multiply>>::table();
}

template <class T>
ReduceLoops float_loops(Reducer reducer) {
  switch (reducer) {
    case Reducer::logsumexp: return Loops<reducers::LogSumExp<T>>::table();
    case Reducer::squared_deviations: return Loops<reducers::SquaredDeviations<T>>::table();
    case Reducer::sum:
    case Reducer::prod: return total_loops<T>(reducer);
    default: return extreme_loops<T>(reducer);
  }
}

}  // namespace

ReduceLoops reduce_loops(Reducer reducer, DType dtype) {
  if (dtype == DType::f32) return float_loops<float>(reducer);
  if (dtype == DType::f64) return float_loops<double>(reducer);
  if (reducer == Reducer::sum || reducer == Reducer::prod) return total_loops<uint64_t>(reducer);
  if (dtype == DType::i32) return extreme_loops<int32_t>(reducer);
  return dtype == DType::i64 ? extreme_loops<int64_t>(reducer) : extreme_loops<uint8_t>(reducer);
}

}  // namespace weft::detail::cpu
