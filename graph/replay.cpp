#include <weft/graph/op_context.h>
#include <weft/graph/replay.h>
#include <weft/graph/term.h>
#include <weft/graph/view_algebra.h>

namespace weft::detail {

void Replay::bind(const std::vector<int>& buffers, const std::vector<View>& views) {
  for (size_t index = 0; index < buffers.size(); ++index) bind(buffers[index], views[index]);
}

std::optional<View> Replay::seen_through(const MaybeRows& bound, const View& taped) {
  const View row = bound.has_rows ? row_of(bound.view) : bound.view;
  std::optional<View> view =
      taped.size() == 0 ? View::contiguous(row.buffer, row.dtype, taped.dims) : compose(row, taped);
  if (!view || !bound.has_rows) return view;
  return with_rows(bound.view.dims[0], bound.view.strides[0], *view);
}

View Replay::resolve(const View& taped) {
  const MaybeRows& bound = bound_[taped.buffer];
  if (std::optional<View> view = seen_through(bound, taped)) return std::move(*view);
  // The op took the buffer to be row-major, and that shows.
  Extents flat{tape_.whole(taped.buffer).size()};
  if (bound.has_rows) flat = with_rows(bound.view.dims[0], flat);
  const MaybeRows evenly_spaced{OpContext(sink_, {.source = source_}).reshape(bound.view, flat),
                                bound.has_rows};
  return seen_through(evenly_spaced, taped).value();
}

std::vector<View> Replay::resolve(const std::vector<View>& taped) {
  std::vector<View> views;
  views.reserve(taped.size());
  for (const View& view : taped) views.push_back(resolve(view));
  return views;
}

void Replay::run(const Tape::Entry& entry) {
  Request request = entry.request;
  begin(request.source);
  request.views = resolve(request.views);
  if (request.expression) {
    request.expression =
        with_loads(*request.expression, [&](const View& view) { return resolve(view); });
  }
  std::vector<View> results = sink_.submit(request);
  for (size_t index = 0; index < results.size(); ++index)
    accept(entry, index, std::move(results[index]), false);
}

void Replay::accept(const Tape::Entry& entry, size_t index, View result, bool has_rows) {
  const int buffer = entry.writes[index];
  bound_[buffer] = {std::move(result), has_rows};
  const std::optional<View>& layout = tape_.buffers[buffer].layout;
  const std::optional<View> returned =
      layout ? seen_through(bound_[buffer], *layout) : std::nullopt;
  if (returned) sink_.note_result(*returned, entry.request.source);
}

void Replay::run(const Entries& entries) {
  for (const Tape::Entry* entry : entries) run(*entry);
}

}  // namespace weft::detail
