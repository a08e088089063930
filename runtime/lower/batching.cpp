#include <weft/graph/loop_writer.h>
#include <weft/graph/term.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/batched_loop.h>
#include <weft/runtime/lower/batching.h>

#include <algorithm>

namespace weft::detail {
namespace {

// A product with fewer columns than this leaves most of each vector register empty.
constexpr int64_t kFewColumns = 16;

// `view` with the axes `[first, end)` as one, if strides can express that.
std::optional<View> with_axes_merged(const View& view, int first, int end) {
  Extents dims(view.dims.begin(), view.dims.begin() + first);
  dims.push_back(element_count({view.dims.begin() + first, view.dims.begin() + end}));
  dims.insert(dims.end(), view.dims.begin() + end, view.dims.end());
  return view.reshape(dims);
}

// Moves the axis that a request names, if it names any, past a new leading one.
template <class Kind>
void shift_axes(Kind& kind) {
  if constexpr (requires { kind.axis; }) ++kind.axis;
  if constexpr (requires { kind.batch_axes; }) ++kind.batch_axes;
  if constexpr (requires { kind.axes; }) kind.axes.insert(kind.axes.begin(), false);
}

}  // namespace

void Batching::run_for_all_rows(const Entries& entries) {
  // A buffer that is allocated needs rows if anything with rows will be written to it.
  BufferSet may_differ(tape_.buffers.size());
  for (int buffer = 0; buffer < std::ssize(may_differ); ++buffer)
    may_differ[buffer] = has_rows(buffer);
  spread(entries, may_differ);

  const auto differs = [&](int buffer) { return has_rows(buffer); };
  for (const Tape::Entry* entry : entries) {
    const Request& request = entry->request;
    begin(request.source);
    const bool is_batched = request.is<request::Allocate>()
                                ? static_cast<bool>(may_differ[entry->writes[0]])
                                : std::ranges::any_of(entry->reads, differs) ||
                                      std::ranges::any_of(entry->writes, differs);
    if (!is_batched) {
      run(*entry);
    } else if (request.is<request::Loop>()) {
      run_loop(*entry);
    } else {
      std::vector<View> results = batched(request);
      for (size_t index = 0; index < results.size(); ++index)
        accept(*entry, index, std::move(results[index]), true);
    }
  }
}

View Batching::rows_of(const View& taped) {
  const View view = resolve(taped);
  return has_rows(taped.buffer) ? view : with_rows(rows_, 0, view);
}

View Batching::sum_of_products(const Request& product) {
  begin(product.source);
  int depth_axes = std::get<request::Contract>(product.kind).depth_axes;
  const int first_of_a = product.views[0].rank() - depth_axes;
  const int first_of_b = product.views[1].rank() - depth_axes - 1;
  View a = rows_of(product.views[0]).move_axis(0, first_of_a);
  View b = rows_of(product.views[1]).move_axis(0, first_of_b);
  const std::optional<View> merged_a = with_axes_merged(a, first_of_a, first_of_a + 2);
  const std::optional<View> merged_b = with_axes_merged(b, first_of_b, first_of_b + 2);
  if (merged_a && merged_b) {
    a = *merged_a;
    b = *merged_b;
  } else {
    ++depth_axes;
  }
  return OpContext(sink_, {.source = product.source}).contract(a, b, depth_axes);
}

std::vector<View> Batching::batched(const Request& taped) {
  if (taped.is<request::Contract>()) return {product(taped)};
  if (taped.is<request::Collective>()) return {exchange(taped)};
  // Their kernels have no axes to add to.
  if (taped.is<request::Host>() || taped.is<request::Uniform>()) return row_by_row(taped);
  return sink_.submit(with_leading_axis(taped));
}

Request Batching::with_leading_axis(const Request& taped) {
  Request request = taped;
  std::visit([](auto& kind) { shift_axes(kind); }, request.kind);
  // Views that broadcast must have all their axes before they get another in front.
  std::vector<View>& views = request.views;
  if (request.is<request::Scan>()) views[0] = views[0].broadcast_to(views[1].dims);
  if (request.is<request::Scatter>()) views[2] = views[2].broadcast_to(views[1].dims);
  for (View& view : views) view = rows_of(view);
  for (ViewType& result : request.results) result.dims = with_rows(rows_, result.dims);
  if (taped.expression) {
    request.expression = with_loads(*taped.expression, [&](const View& view) {
      return rows_of(view.broadcast_to(taped.domain));
    });
    request.domain = with_rows(rows_, taped.domain);
  }
  return request;
}

View Batching::product(const Request& taped) {
  const int depth_axes = std::get<request::Contract>(taped.kind).depth_axes;
  const View& a = taped.views[0];
  const View& b = taped.views[1];
  if (!has_rows(b.buffer)) return product_of_rows(resolve(a), resolve(b), depth_axes, taped.source);

  // (A B)' = B' A', which makes the batch more rows again.
  const bool can_swap = !has_rows(a.buffer) && a.rank() == b.rank();
  if (can_swap && b.dims.back() < kFewColumns) {
    const int row_axis = b.rank() - depth_axes - 1;
    const View swapped =
        product_of_rows(resolve(b.move_axis(b.rank() - 1, row_axis)),
                        resolve(a.move_axis(row_axis, a.rank() - 1)), depth_axes, taped.source);
    return swapped.move_axis(swapped.rank() - 1, swapped.rank() - 2);
  }
  return OpContext(sink_, {.source = taped.source}).contract(rows_of(a), rows_of(b), depth_axes);
}

// Against a factor that all rows share, the batch is just more rows.
View Batching::product_of_rows(const View& rows, const View& shared, int depth_axes,
                               const Node& source) {
  const int row_axis = shared.rank() - depth_axes - 1;
  const int row_end = rows.rank() - depth_axes;
  View left = rows.move_axis(0, row_axis);
  const int64_t own_rows =
      element_count({left.dims.begin() + row_axis + 1, left.dims.begin() + row_end});
  left = with_axes_merged(left, row_axis, row_end).value_or(left);
  OpContext context(sink_, {.source = source});
  const View product = context.contract(left, shared, depth_axes);
  Extents dims = product.dims;
  dims[row_axis] = own_rows;
  dims.insert(dims.begin() + row_axis, rows_);
  return product.reshape(dims).value().move_axis(row_axis, 0);
}

// Each row's parts go next to each other, as they would in an exchange of its own.
View Batching::exchange(const Request& taped) {
  OpContext context(sink_, {.source = taped.source});
  const auto& [dims, dtype] = taped.results[0];
  const View packed = context.allocate(with_rows(rows_, dims), dtype);
  int64_t offset = 0;
  for (const View& part : taped.views) {
    const View rows = rows_of(part);
    context.store(*packed.slice(1, offset, part.size()).reshape(rows.dims), rows, Write::replace);
    offset += part.size();
  }
  const View all = context.submit({taped.kind, {{{packed.size()}, dtype}}, {packed}})[0];
  return *all.reshape(packed.dims);
}

std::vector<View> Batching::row_by_row(const Request& taped) {
  LoopWriter writer(sink_, {.form = {.pace = Pace::one_by_one}, .steps = rows_}, taped.source);
  Request request = taped;
  for (View& view : request.views) view = writer.slice(rows_of(view));
  return writer.finish({.stacked = writer.submit(request)}).stacked;
}

void Batching::run_loop(const Tape::Entry& entry) {
  std::vector<MaybeRows> arguments;
  for (const View& view : entry.request.views)
    arguments.push_back({resolve(view), has_rows(view.buffer)});
  const std::vector<MaybeRows> results = batched_loop(sink_, entry.request, arguments, rows_);
  for (size_t index = 0; index < results.size(); ++index)
    accept(entry, index, results[index].view, results[index].has_rows);
}

}  // namespace weft::detail
