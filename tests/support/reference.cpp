#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reference {
namespace {

Index broadcast_dims(const Index& a, const Index& b) {
  Index dims = a.size() > b.size() ? a : b;
  const Index& other = a.size() > b.size() ? b : a;
  for (size_t back = 1; back <= other.size(); ++back) {
    if (dims[dims.size() - back] == 1) dims[dims.size() - back] = other[other.size() - back];
  }
  return dims;
}

}  // namespace

double Array::operator()(const Index& index) const {
  int64_t position = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t coordinate = index[index.size() - dims.size() + axis];
    position = position * dims[axis] + (dims[axis] == 1 ? 0 : coordinate);
  }
  return values.at(position);
}

void for_each_index(const Index& dims, const std::function<void(const Index&)>& visit) {
  if (std::ranges::count(dims, 0) > 0) return;
  Index index(dims.size());
  for (bool more = true; more;) {
    visit(index);
    more = false;
    for (size_t axis = dims.size(); axis-- > 0 && !more;) {
      more = ++index[axis] < dims[axis];
      if (!more) index[axis] = 0;
    }
  }
}

Array generate(const Index& dims, const std::function<double(const Index&)>& element) {
  Array result{dims, {}};
  for_each_index(dims, [&](const Index& index) { result.values.push_back(element(index)); });
  return result;
}

Array zip(const Arrays& operands, const std::function<double(const Values&)>& function) {
  Index dims;
  for (const Array& operand : operands) dims = broadcast_dims(dims, operand.dims);
  Values elements(operands.size());
  return generate(dims, [&](const Index& index) {
    for (size_t i = 0; i < operands.size(); ++i) elements[i] = operands[i](index);
    return function(elements);
  });
}

Array reduce(const Array& x, const Index& axes, bool keepdims,
             const std::function<double(const Values&)>& function) {
  Index outer = x.dims;
  Index inner(x.dims.size(), 1);
  Index squeezed;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      std::swap(outer[axis], inner[axis]);
    } else {
      squeezed.push_back(x.dims[axis]);
    }
  }
  Array result = generate(outer, [&](const Index& base) {
    Index at = base;
    const Array elements = generate(inner, [&](const Index& offset) {
      for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = base[axis] + offset[axis];
      return x(at);
    });
    return function(elements.values);
  });
  if (!keepdims) result.dims = squeezed;
  return result;
}

Array matmul(const Array& a, const Array& b) {
  Index dims =
      broadcast_dims({a.dims.begin(), a.dims.end() - 2}, {b.dims.begin(), b.dims.end() - 2});
  dims.insert(dims.end(), {a.dims[a.rank() - 2], b.dims.back()});
  return generate(dims, [&](const Index& index) {
    double total = 0;
    Index left = index;
    Index right = index;
    for (int64_t k = 0; k < a.dims.back(); ++k) {
      left.back() = right[right.size() - 2] = k;
      total += a(left) * b(right);
    }
    return total;
  });
}

double sum(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }
double mean(const Values& values) { return sum(values) / static_cast<double>(values.size()); }

double variance(const Values& values, double ddof) {
  const double centre = mean(values);
  double total = 0;
  for (const double value : values) total += (value - centre) * (value - centre);
  return total / (static_cast<double>(values.size()) - ddof);
}

double logsumexp(const Values& values) {
  double total = 0;
  for (const double value : values) total += std::exp(value);
  return std::log(total);
}

}  // namespace reference
