// Plain f64 arrays and loops, which share no code with the library.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace reference {

using Index = std::vector<int64_t>;
using Values = std::vector<double>;

struct Array {
  Index dims;
  Values values;

  int64_t rank() const { return static_cast<int64_t>(dims.size()); }
  /// Broadcasts: leading coordinates, and those of axes of length 1, are ignored.
  double operator()(const Index& index) const;
};

using Arrays = std::vector<Array>;

void for_each_index(const Index& dims, const std::function<void(const Index&)>& visit);
Array generate(const Index& dims, const std::function<double(const Index&)>& element);
Array zip(const Arrays& operands, const std::function<double(const Values&)>& function);

/// `function` gets the elements along `axes` in row-major order.
Array reduce(const Array& x, const Index& axes, bool keepdims,
             const std::function<double(const Values&)>& function);

Array matmul(const Array& a, const Array& b);

double sum(const Values& values);
double mean(const Values& values);
double variance(const Values& values, double ddof = 0);
double logsumexp(const Values& values);

}  // namespace reference
