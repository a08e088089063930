#include <weft/onnx/save/buffers.h>

#include <numeric>

namespace weft::detail::onnx {

SeriesList series_of(const std::vector<Extents>& lists) {
  SeriesList all(lists[0].size());
  for (const Extents& list : lists) {
    if (list.size() != all.size()) Probes::refuse();
    for (size_t place = 0; place < list.size(); ++place) all[place].push_back(list[place]);
  }
  return all;
}

Views::Views(const std::vector<View>& each) : buffer(each[0].buffer), dtype(each[0].dtype) {
  std::vector<Extents> all_dims;
  std::vector<Extents> all_strides;
  for (const View& view : each) {
    if (view.buffer != buffer) Probes::refuse();
    offset.push_back(view.offset);
    all_dims.push_back(view.dims);
    all_strides.push_back(view.strides);
  }
  dims = series_of(all_dims);
  strides = series_of(all_strides);
}

void Buffers::add(SeriesList dims, std::function<Value()> make) {
  buffers_.push_back({std::move(dims), std::move(make)});
}

void Buffers::add(const Shaped& whole) {
  add(whole.dims, [value = whole.value] { return value; });
}

Shaped Buffers::whole(int buffer) { return {buffers_.at(buffer).make(), buffers_[buffer].dims}; }

Counts Buffers::counts(const SeriesList& dims) const {
  Counts all;
  for (const Series& length : dims) {
    // A formula such as n - 2 was found for longer inputs than may come.
    const Count count = formula_for_(length);
    const auto* dynamic = std::get_if<Value>(&count);
    all.push_back(dynamic != nullptr ? emit_.op("Max", {*dynamic, emit_.vector(Extents{0})})
                                     : count);
  }
  return all;
}

Series Buffers::product(std::span<const Series> factors) const {
  Series result = steady(1);
  for (const Series& factor : factors)
    std::ranges::transform(result, factor, result.begin(), std::multiplies());
  return result;
}

Shaped Buffers::reshaped(const Shaped& x, const SeriesList& dims) {
  return x.dims == dims ? x : Shaped{emit_.reshape(x.value, counts(dims)), dims};
}

Shaped Buffers::expanded(const Shaped& x, const SeriesList& dims) {
  if (product(x.dims) == product(dims)) return reshaped(x, dims);
  return {emit_.expand(x.value, counts(dims)), dims};
}

SeriesList Buffers::broadcast(SeriesList a, SeriesList b) const {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t from_end = 1; from_end <= b.size(); ++from_end) {
    Series& length = a[a.size() - from_end];
    if (length == steady(1)) length = b[b.size() - from_end];
  }
  return a;
}

std::optional<std::vector<size_t>> Buffers::covering_order(const Views& view) const {
  std::vector<size_t> order;
  for (size_t axis = 0; axis < view.dims.size(); ++axis) {
    if (view.strides[axis] != steady(0)) order.push_back(axis);
  }
  std::ranges::sort(order, std::greater(), [&](size_t axis) { return view.strides[axis]; });
  Series covered = steady(1);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (view.strides[*axis] != covered) return std::nullopt;
    covered = product(SeriesList{covered, view.dims[*axis]});
  }
  if (covered != product(buffers_.at(view.buffer).dims)) return std::nullopt;
  return order;
}

Shaped Buffers::positions(const Views& view) {
  Shaped sum{emit_.scalar(formula_for_(view.offset)), {}};
  for (size_t axis = 0; axis < view.dims.size(); ++axis) {
    if (view.strides[axis] == steady(0)) continue;
    const Value length = emit_.scalar(formula_for_(view.dims[axis]));
    const Value steps = emit_.op("Range", {emit_.scalar(0), length, emit_.scalar(1)});
    SeriesList line(view.dims.size() - axis, steady(1));
    line[0] = view.dims[axis];
    const Value moves = emit_.op("Mul", {steps, emit_.scalar(formula_for_(view.strides[axis]))});
    sum = {emit_.op("Add", {sum.value, reshaped({moves, {line[0]}}, line).value}),
           broadcast(sum.dims, line)};
  }
  return sum;
}

Shaped Buffers::read_distinct(const Views& view) {
  if (product(view.dims) == steady(0))
    return expanded({emit_.number(0, view.dtype), {}}, view.dims);
  const Shaped source = whole(view.buffer);
  const std::optional<std::vector<size_t>> order = covering_order(view);
  if (!order) {
    const Shaped at = positions(view);
    return {emit_.op("Gather", {reshaped(source, {product(source.dims)}).value, at.value}),
            at.dims};
  }
  SeriesList distinct;
  for (size_t axis = 0; axis < view.dims.size(); ++axis)
    distinct.push_back(view.strides[axis] == steady(0) ? steady(1) : view.dims[axis]);
  if (std::ranges::is_sorted(*order)) {
    const bool broadcasts_as_it_is =
        source.dims.size() <= distinct.size() &&
        std::equal(source.dims.rbegin(), source.dims.rend(), distinct.rbegin());
    return broadcasts_as_it_is ? source : reshaped(source, distinct);
  }
  SeriesList stored;
  for (const size_t axis : *order) stored.push_back(view.dims[axis]);
  Extents permutation(order->size());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::ranges::sort(permutation, {}, [&](int64_t place) { return (*order)[place]; });
  Shaped turned{emit_.op("Transpose", {reshaped(source, stored).value}, {{"perm", permutation}}),
                {}};
  for (const int64_t place : permutation) turned.dims.push_back(stored[place]);
  return reshaped(turned, distinct);
}

void Buffers::write(const Views& view, const Shaped& value, Write how) {
  const Series count = product(view.dims);
  if (count == steady(0)) return;
  const Shaped old = whole(view.buffer);
  const std::optional<std::vector<size_t>> order = covering_order(view);
  const bool is_whole = order && std::ranges::is_sorted(*order) && count == product(old.dims);
  const auto wide = [&](const Shaped& x, const SeriesList& dims) {
    return emit_.widened(reshaped(x, dims).value);
  };
  Value result;
  if (is_whole) {
    result = how == Write::add ? emit_.op("Add", {wide(old, old.dims), wide(value, old.dims)})
                               : reshaped(value, old.dims).value;
  } else {
    const SeriesList flat{product(old.dims)};
    const Value at = reshaped(expanded(positions(view), view.dims), {count}).value;
    const Attributes attributes{{"reduction", std::string(how == Write::add ? "add" : "none")}};
    const Value scattered =
        emit_.op("ScatterElements", {wide(old, flat), at, wide(value, {count})}, attributes);
    result = reshaped({scattered, flat}, old.dims).value;
  }
  buffers_[view.buffer].make = [written = emit_.cast(result, view.dtype)] { return written; };
}

}  // namespace weft::detail::onnx
