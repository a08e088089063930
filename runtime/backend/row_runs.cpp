#include <weft/runtime/backend/row_runs.h>

#include <algorithm>

namespace weft::detail {
namespace {

constexpr size_t kLongestRun = 8;

// Views must run forwards and along the rows, or neighbouring threads would not read neighbours.
bool to_rows(Stage& stage, int64_t rows) {
  const int64_t count = element_count(stage.dims);
  if (count % rows != 0) return false;
  stage.dims = {rows, count / rows};
  for (View* view : views_of(stage)) {
    const std::optional<View> matrix = view->reshape(stage.dims);
    if (!matrix || matrix->strides[0] < 0 || matrix->strides[1] < 0 || matrix->strides[1] > 1)
      return false;
    *view = *matrix;
  }
  return true;
}

// The bytes of a view. Arena buffers share one space, since each may lie where a dead one did.
struct Footprint {
  Footprint(const View& view, const std::vector<Buffer>& buffers, bool is_written)
      : space(buffers[view.buffer].kind == Buffer::Kind::arena ? -1 : view.buffer),
        pitch(view.strides[0] * size_of(view.dtype)),
        begin((space < 0 ? buffers[view.buffer].arena_offset : 0) +
              view.offset * size_of(view.dtype)),
        row_end(begin + (view.strides[1] * (view.dims[1] - 1) + 1) * size_of(view.dtype)),
        end(row_end + pitch * (view.dims[0] - 1)),
        writes(is_written) {}

  // Whether the order of different rows matters between the two.
  bool crosses(const Footprint& other) const {
    const bool meets = space == other.space && begin < other.end && other.begin < end;
    const bool same_rows = pitch == other.pitch &&
                           std::max(row_end, other.row_end) - std::min(begin, other.begin) <= pitch;
    return meets && (writes || other.writes) && !same_rows;
  }

  int space;
  int64_t pitch;
  int64_t begin;
  int64_t row_end;
  int64_t end;
  bool writes;
};

}  // namespace

std::optional<Kernel> by_rows(Kernel kernel, int64_t rows) {
  if (auto* core = std::get_if<Reduce>(&kernel.core)) {
    bool has_begun = false;
    for (size_t axis = 0; axis < core->axes.size(); ++axis) {
      if (kernel.before.dims[axis] == 1) continue;
      if (has_begun && !core->axes[axis]) return std::nullopt;
      has_begun = core->axes[axis];
    }
    if (element_count(kernel.after.dims) != rows || !to_rows(kernel.before, rows))
      return std::nullopt;
    core->axes = {false, true};
  } else if (!kernel.is_elementwise()) {
    return std::nullopt;
  }
  if (!to_rows(kernel.after, rows)) return std::nullopt;
  return kernel;
}

bool are_sibling_reductions(const Kernel& a, const Kernel& b) {
  return a.is<Reduce>() && b.is<Reduce>() && a.before.dims == b.before.dims &&
         std::get<Reduce>(a.core).axes == std::get<Reduce>(b.core).axes;
}

std::vector<Kernel> row_run(std::span<const Kernel> kernels, const std::vector<Buffer>& buffers,
                            int64_t longest_row) {
  std::vector<Kernel> run;
  const Kernel& reduction = kernels[kernels[0].is_elementwise() && kernels.size() > 1 ? 1 : 0];
  if (!reduction.is<Reduce>()) return run;
  const int64_t rows = element_count(reduction.after.dims);
  std::vector<Footprint> earlier;
  for (const Kernel& candidate : kernels.first(std::min(kernels.size(), kLongestRun))) {
    const Stage& whole = candidate.is<Reduce>() ? candidate.before : candidate.after;
    if (element_count(whole.dims) / rows > longest_row) break;
    std::optional<Kernel> kernel = by_rows(candidate, rows);
    if (!kernel) break;
    std::vector<Footprint> own;
    for_each_read(*kernel, [&](const View& view) { own.emplace_back(view, buffers, false); });
    for_each_write(*kernel, [&](const View& view) { own.emplace_back(view, buffers, true); });
    const auto crosses_earlier = [&](const Footprint& footprint) {
      return std::ranges::any_of(earlier,
                                 [&](const Footprint& other) { return footprint.crosses(other); });
    };
    if (rows > 1 && std::ranges::any_of(own, crosses_earlier)) break;
    earlier.insert(earlier.end(), own.begin(), own.end());
    run.push_back(std::move(*kernel));
  }
  return run;
}

}  // namespace weft::detail
