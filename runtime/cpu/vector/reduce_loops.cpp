#include <weft/runtime/cpu/vector/guarded_reducers.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/reduce_groups.h>
#include <weft/runtime/cpu/vector/reducers.h>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

// Turns Count vectors of consecutive rows, each Count long, into one vector per column. Elements
// stay within their span of lanes, so the rows come out in another order.
template <int Count, int Span, class V>
void split_columns(V* vectors) {
#pragma GCC unroll 4
  for (int round = 1; round < Count; round *= 2) {
    V sorted[Count];
#pragma GCC unroll 8
    for (int i = 0; i < Count / 2; ++i) {
      sorted[i] = alternate<1, Span, 0>(vectors[2 * i], vectors[2 * i + 1]);
      sorted[Count / 2 + i] = alternate<1, Span, 1>(vectors[2 * i], vectors[2 * i + 1]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) vectors[i] = sorted[i];
  }
}

template <class Reducer>
class Loops {
 public:
  template <auto Finish = Reducer::finish>
  static ReduceLoops table() {
    return {kPlanes, kWidth, fold_rows, fold_columns, merge, finish<Finish>};
  }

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
    write(partials, output, state);
  }

  static void write(const Partials& partials, int64_t output, const State& state) {
    for (int i = 0; i < kPlanes; ++i) store(plane(partials, i) + output, state[i]);
  }

  // For outputs that no whole vector load serves: input `i` of lane `j` is at i * step + j *
  // stride.
  [[gnu::noinline]] static State fold_strided(const T* from, int64_t count, int64_t step,
                                              int64_t lanes, int64_t stride) {
    const auto input = [=](int64_t i) { return gather(from + i * step, stride, lanes); };
    return Reducer::fold(column_group<T>(count, input));
  }

  // Calls `visit(row)` for each whole vector of rows, from four bands in turn, and returns the rows
  // done.
  template <class Visit>
  static int64_t in_bands(int64_t rows, const Visit& visit) {
    const int64_t band = rows / (4 * kWidth) * kWidth;
    for (int64_t row = 0; row < band; row += kWidth) {
#pragma GCC unroll 1
      for (int64_t which = 0; which < 4; ++which) visit(which * band + row);
    }
    return 4 * band;
  }

  template <int Count>
  static int64_t fold_packed_rows(const T* data, int64_t rows, const Partials partials) {
    constexpr int kSpan = Count <= kBlockLanes<T> ? kBlockLanes<T> : kWidth;
    constexpr auto kLaneOfRow = [](int row) {
      constexpr int kPerSpan = std::max(kSpan / Count, 1);
      constexpr int kSpans = kWidth / kSpan;
      return row / kPerSpan % kSpans * kSpan + row / kPerSpan / kSpans * kPerSpan + row % kPerSpan;
    };
    return in_bands(rows, [&](int64_t row) {
      Vec<T> columns[Count];
      for (int i = 0; i < Count; ++i) columns[i] = load(data + row * Count + i * kWidth);
      split_columns<Count, kSpan>(columns);
      State state = Reducer::fold(column_group<T>(Count, [&](int64_t i) { return columns[i]; }));
      for (Vec<T>& plane : state) plane = shuffle<kLaneOfRow>(plane, plane);
      absorb(partials, row, state, Count);
    });
  }

  [[gnu::noinline, WEFT_FLATTEN]] static State fold_group(const RowGroup<T>& group) {
    if (group.count >= kWidth) return Reducer::fold(group);
    return fold_strided(group.data, group.count, 1, group.rows, group.stride);
  }

  // Each lane works through a band of rows of its own, which makes a long stream of short rows.
  static int64_t fold_banded_rows(const Tile& tile, int64_t rows, int64_t cols,
                                  const Partials& partials) {
    const int64_t band = rows / kWidth;
    for (int64_t row = 0; row < band; ++row) {
      State state = fold_group({tile.row<T>(row), band * tile.row_stride, kWidth, cols});
      if (partials.count > 0) {
        State earlier;
        for (int i = 0; i < kPlanes; ++i)
          earlier[i] = gather(plane(partials, i) + row, band, kWidth);
        state = Reducer::merge(earlier, state, static_cast<double>(partials.count),
                               static_cast<double>(cols));
      }
      for (int i = 0; i < kPlanes; ++i) {
        for (int lane = 0; lane < kWidth; ++lane)
          plane(partials, i)[lane * band + row] = state[i][lane];
      }
    }
    return band * kWidth;
  }

  [[WEFT_FLATTEN]] static void fold_rows(const Tile& tile, int64_t rows, int64_t cols,
                                         const Partials& partials) {
    const auto fold_neighbours = [&](int64_t row) {
      const int64_t lanes = rows - row < kWidth ? rows - row : kWidth;
      absorb(partials, row, fold_group({tile.row<T>(row), tile.row_stride, lanes, cols}), cols);
    };
    const bool packed = tile.row_stride == cols;
    int64_t row = 0;
    if (packed && cols == 2) {
      row = fold_packed_rows<2>(tile.row<T>(0), rows, partials);
    } else if (packed && cols == 4) {
      row = fold_packed_rows<4>(tile.row<T>(0), rows, partials);
    } else if (kWidth > 8 && packed && cols == 8) {
      row = fold_packed_rows<8>(tile.row<T>(0), rows, partials);
    } else if (cols < 4 * kWidth) {
      row = in_bands(rows, fold_neighbours);
    } else {
      row = fold_banded_rows(tile, rows, cols, partials);
    }
    for (; row < rows; row += kWidth) fold_neighbours(row);
  }

  // Takes a reducer's quick way for as long as that works, in a loop without calls, across which no
  // vector would stay in its register. Returns the columns done.
  static int64_t fold_across_quickly(const T* data, int64_t stride, int64_t rows, int64_t cols,
                                     const Partials partials) {
    int64_t col = 0;
    if constexpr (requires { Reducer::kCanFoldOnto; }) {
      for (; partials.count > 0 && col + kWidth <= cols; col += kWidth) {
        const auto input = [=](int64_t row) { return load(data + row * stride + col); };
        State state = read(partials, col);
        if (!Reducer::try_to_fold_onto(state, static_cast<double>(partials.count),
                                       column_group<T>(rows, input)))
          break;
        write(partials, col, state);
      }
    }
    return col;
  }

  static void fold_across(const T* data, int64_t stride, int64_t rows, int64_t cols,
                          const Partials partials) {
    int64_t col = fold_across_quickly(data, stride, rows, cols, partials);
    for (; col + kWidth <= cols; col += kWidth) {
      const auto input = [=](int64_t row) { return load(data + row * stride + col); };
      absorb(partials, col, Reducer::fold(column_group<T>(rows, input)), rows);
    }
    if (col == cols) return;
    absorb(partials, col, fold_strided(data + col, rows, stride, cols - col, 1), rows);
  }

  // One row from each band at a time, so that every band is read from start to end.
  [[WEFT_FLATTEN]] static void fold_columns(const Tile& tile, int64_t rows, int64_t cols,
                                            const Partials& target) {
    Partials partials = target;
    const int64_t band = rows / kColumnStreams;
    for (int64_t row = 0; row < band; ++row, partials.count += kColumnStreams) {
      fold_across(tile.row<T>(row), band * tile.row_stride, kColumnStreams, cols, partials);
    }
    const int64_t done = band * kColumnStreams;
    if (done < rows) fold_across(tile.row<T>(done), tile.row_stride, rows - done, cols, partials);
  }

  static void merge(const Partials& into, const Partials& from, int64_t outputs) {
    for (int64_t output = 0; output < outputs; output += kWidth) {
      absorb(into, output, read(from, output), from.count);
    }
  }

  template <auto Finish>
  static void finish(const Partials& partials, int64_t outputs) {
    if (kPlanes == 1) return;
    for (int64_t output = 0; output < outputs; output += kWidth) {
      store(plane(partials, 0) + output,
            Finish(read(partials, output), static_cast<double>(partials.count)));
    }
  }
};

template <class T>
ReduceLoops extreme_loops(Reducer reducer) {
  return reducer == Reducer::max ? Loops<reducers::Plain<T, reducers::Max>>::table()
                                 : Loops<reducers::Plain<T, reducers::Min>>::table();
}

template <class T>
ReduceLoops float_loops(Reducer reducer) {
  using Squares = reducers::GuardedSquares<reducers::Squares<T>>;
  using Deviations = reducers::GuardedSquares<reducers::SquaredDeviations<T>>;
  switch (reducer) {
    case Reducer::sum: return Loops<reducers::Plain<T, reducers::Add>>::table();
    case Reducer::prod: return Loops<reducers::Product<T>>::table();
    case Reducer::mean: return Loops<reducers::Mean<T>>::table();
    case Reducer::logsumexp: return Loops<reducers::LogSumExp<T>>::table();
    case Reducer::guarded_squares: return Loops<Squares>::table();
    case Reducer::guarded_squared_deviations: return Loops<Deviations>::table();
    case Reducer::squared_deviations:
      return Loops<Deviations>::template table<Deviations::finish_as_sum>();
    default: return extreme_loops<T>(reducer);
  }
}

}  // namespace

ReduceLoops reduce_loops(Reducer reducer, DType dtype) {
  if (dtype == DType::f32) return float_loops<float>(reducer);
  if (dtype == DType::f64) return float_loops<double>(reducer);
  if (reducer == Reducer::sum) return Loops<reducers::Plain<uint64_t, reducers::Add>>::table();
  if (reducer == Reducer::prod)
    return Loops<reducers::Plain<uint64_t, reducers::Multiply>>::table();
  if (dtype == DType::i32) return extreme_loops<int32_t>(reducer);
  return dtype == DType::i64 ? extreme_loops<int64_t>(reducer) : extreme_loops<uint8_t>(reducer);
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
