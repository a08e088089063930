#include <weft/graph/format.h>
#include <weft/graph/size_limit.h>
#include <weft/graph/view.h>

#include <algorithm>
#include <numeric>

namespace weft {

using detail::fail;

namespace {

void require_axis(int axis, const View& view) {
  if (axis < 0 || axis >= view.rank()) fail("a view of {} has no axis {}", Shape(view.dims), axis);
}

// As for a Shape, an empty axis does not excuse the others: strides are products of those.
void require_countable(const Extents& dims) {
  int64_t count = 1;
  for (const int64_t length : dims) {
    if (length < 0) fail("the shape ({}) has a negative length", fmt::join(dims, ", "));
    if (__builtin_mul_overflow(count, std::max<int64_t>(length, 1), &count) ||
        count > detail::kMostElements) {
      fail("the shape ({}) has more than 2^56 elements", fmt::join(dims, ", "));
    }
  }
}

}  // namespace

int64_t element_count(const Extents& dims) {
  require_countable(dims);
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

// Axes of length 1 always get stride 0, so that views of the same elements compare equal.
View View::contiguous(int buffer, DType dtype, const Extents& dims) {
  require_countable(dims);
  View view{buffer, dtype, 0, dims, Extents(dims.size())};
  int64_t stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (dims[axis] > 1) view.strides[axis] = stride;
    stride *= dims[axis];
  }
  return view;
}

int64_t View::size() const { return element_count(dims); }

bool View::is_contiguous() const {
  if (size() == 0) return true;
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; stride *= dims[axis--]) {
    if (strides[axis] != (dims[axis] > 1 ? stride : 0)) return false;
  }
  return true;
}

View View::broadcast_to(const Extents& target) const {
  require_countable(target);
  View view{buffer, dtype, offset, target, Extents(target.size())};
  const int lead = view.rank() - rank();
  for (int axis = 0; axis < rank(); ++axis) {
    if (lead < 0 || (dims[axis] != 1 && dims[axis] != target[lead + axis])) {
      fail("a view of {} does not broadcast to {}", Shape(dims), Shape(target));
    }
    view.strides[lead + axis] = strides[axis];
  }
  return view;
}

View View::transpose(const std::vector<int>& order) const {
  std::vector<int> axes(rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes)) {
    fail("{{{}}} is not an order of the axes of {}", fmt::join(order, ", "), Shape(dims));
  }
  View view = *this;
  for (const int axis : axes) {
    view.dims[axis] = dims[order[axis]];
    view.strides[axis] = strides[order[axis]];
  }
  return view;
}

View View::move_axis(int from, int to) const {
  require_axis(from, *this);
  require_axis(to, *this);
  std::vector<int> order(rank());
  std::iota(order.begin(), order.end(), 0);
  std::erase(order, from);
  order.insert(order.begin() + to, from);
  return transpose(order);
}

View View::slice(int axis, int64_t start, int64_t count, int64_t step) const {
  require_axis(axis, *this);
  const auto inside = [&](int64_t index) { return index >= 0 && index < dims[axis]; };
  const auto ends_inside = [&] {
    int64_t last = 0;
    return !__builtin_mul_overflow(count - 1, step, &last) &&
           !__builtin_add_overflow(start, last, &last) && inside(last);
  };
  if (count < 0 || (count > 0 && !(inside(start) && ends_inside()))) {
    fail("{} elements from {} in steps of {} leave axis {} of {}", count, start, step, axis,
         Shape(dims));
  }
  View view = *this;
  if (count > 0) view.offset += start * strides[axis];
  view.dims[axis] = count;
  require_countable(view.dims);  // A step of 0 repeats an element any number of times.
  view.strides[axis] = count > 1 ? strides[axis] * step : 0;
  return view;
}

View View::flip(int axis) const {
  require_axis(axis, *this);
  return slice(axis, dims[axis] - 1, dims[axis], -1);
}

std::optional<View> View::reshape(const Extents& target) const {
  View view = contiguous(buffer, dtype, target);
  if (view.size() != size()) fail("cannot view {} as {}", Shape(dims), Shape(target));
  view.offset = offset;
  if (size() == 0) return view;
  // From the innermost axis out, cut each target axis from a run of evenly spaced elements.
  int next = rank() - 1;
  int64_t run = 1;
  int64_t stride = 0;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    for (; run % target[axis] != 0; --next) {
      if (dims[next] == 1) continue;
      if (run == 1) stride = strides[next];
      if (run > 1 && strides[next] != stride * run) return std::nullopt;
      run *= dims[next];
    }
    view.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return view;
}

}  // namespace weft
