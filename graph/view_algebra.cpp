#include <weft/graph/format.h>
#include <weft/graph/view_algebra.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace weft::detail {
namespace {

// Adjacent axes of the inner view that act as one, and the coordinates reached along them.
struct Run {
  int64_t extent;
  int64_t stride;         // In the inner view.
  int64_t output_stride;  // In the contiguous buffer.
  int64_t lowest = 0;
  int64_t highest = 0;
};

// Innermost first.
std::vector<Run> runs_of(const View& view) {
  std::vector<Run> runs;
  int64_t output_stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = view.dims[axis];
    if (extent == 1) continue;
    if (!runs.empty() && view.strides[axis] == runs.back().stride * runs.back().extent) {
      runs.back().extent *= extent;
    } else {
      runs.push_back({extent, view.strides[axis], output_stride});
    }
    output_stride *= extent;
  }
  return runs;
}

}  // namespace

std::vector<int> memory_order(const View& view) {
  std::vector<int> order(view.rank());
  std::iota(order.begin(), order.end(), 0);
  const auto distance = [&](int axis) {
    return view.strides[axis] == 0 ? Dim::kUnbounded : std::abs(view.strides[axis]);
  };
  std::ranges::stable_sort(order, std::greater<>(), distance);
  return order;
}

bool is_permutation_of_whole(const View& view, int64_t count) {
  return view.size() == count &&
         (view.is_contiguous() || view.transpose(memory_order(view)).is_contiguous());
}

bool is_broadcast(const View& view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] == 0) return true;
  }
  return false;
}

// Each outer axis must step along a single run, and never carry over into the next.
std::optional<View> compose(const View& inner, const View& outer) {
  std::vector<Run> runs = runs_of(inner);
  View view{inner.buffer, inner.dtype, inner.offset, outer.dims, Extents(outer.rank())};
  for (Run& run : runs) {
    run.lowest = run.highest = outer.offset / run.output_stride % run.extent;
    view.offset += run.lowest * run.stride;
  }
  for (int axis = 0; axis < outer.rank(); ++axis) {
    const int64_t stride = outer.strides[axis];
    if (stride == 0) continue;
    const auto run = std::find_if(runs.rbegin(), runs.rend(), [&](const Run& candidate) {
      return candidate.output_stride <= std::abs(stride);
    });
    if (stride % run->output_stride != 0) return std::nullopt;
    const int64_t step = stride / run->output_stride;
    (step < 0 ? run->lowest : run->highest) += step * (outer.dims[axis] - 1);
    if (run->lowest < 0 || run->highest >= run->extent) return std::nullopt;
    view.strides[axis] = step * run->stride;
  }
  return view;
}

Extents with_rows(int64_t rows, Extents dims) {
  if (std::ssize(dims) >= Shape::kMaxRank) {
    fail("an axis for the steps or rows takes the rank above the limit of {}", Shape::kMaxRank);
  }
  dims.insert(dims.begin(), rows);
  return dims;
}

View with_rows(int64_t rows, int64_t stride, View row) {
  row.dims = with_rows(rows, std::move(row.dims));
  row.strides.insert(row.strides.begin(), rows > 1 ? stride : 0);
  return row;
}

View row_of(View rows, int64_t index) {
  rows.offset += index * rows.strides[0];
  rows.dims.erase(rows.dims.begin());
  rows.strides.erase(rows.strides.begin());
  return rows;
}

Reach reach_of(const View& view) {
  Reach reach{view.offset, view.offset};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t distance = view.strides[axis] * (view.dims[axis] - 1);
    (distance < 0 ? reach.lowest : reach.highest) += distance;
  }
  return reach;
}

}  // namespace weft::detail
