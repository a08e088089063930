// The transforms written out with C++ loops, as the reference for their values and derivatives.
#pragma once

#include "support/helpers.h"

namespace weft {

inline Node row_at(const Node& x, int64_t index) {
  return squeeze(slice(x, 0, index, index + 1), 0);
}

inline ScanResult unrolled_scan(const ScanBody& body, Nodes carry, const Nodes& xs, int64_t steps,
                                bool reverse = false) {
  std::vector<Nodes> rows;
  for (int64_t taken = 0; taken < steps; ++taken) {
    const int64_t step = reverse ? steps - 1 - taken : taken;
    Nodes x;
    for (const Node& all : xs) x.push_back(row_at(all, step));
    const ScanResult result = body(carry, x);
    carry = result.carry;
    rows.resize(result.stacked.size(), Nodes(steps));
    for (size_t index = 0; index < rows.size(); ++index) rows[index][step] = result.stacked[index];
  }
  ScanResult all{carry};
  for (const Nodes& parts : rows) all.stacked.push_back(stack(parts));
  return all;
}

inline Nodes unrolled_vmap(const RowFunction& function, const Nodes& xs) {
  const auto body = [&](const Nodes& /*carry*/, const Nodes& row) {
    return ScanResult{.stacked = function(row)};
  };
  return unrolled_scan(body, {}, xs, xs[0].shape()[0].value()).stacked;
}

/// Whether two lists of nodes have the same values, under every combination of options.
inline testing::AssertionResult agree(const Nodes& actual, const Nodes& expected,
                                      double tolerance = 1e-10, const Feeds& feeds = {}) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the counts differ";
  Nodes inputs;
  Tensors values;
  for (const auto& [input, value] : feeds) {
    inputs.push_back(input);
    values.push_back(value);
  }
  const Tensors reference = Executor().compile(inputs, expected)(values);
  for (const ExecutorOptions& options : all_options()) {
    const Tensors results = Executor(options).compile(inputs, actual)(values);
    for (size_t index = 0; index < results.size(); ++index) {
      testing::AssertionResult near = is_near(results[index], reference[index], tolerance);
      if (!near) return near << " in result " << index << " with " << describe(options);
    }
  }
  return testing::AssertionSuccess();
}

/// `ys`, and derivatives of a function of them at `xs`: two orders in reverse mode, one forward,
/// and each mode over the other.
inline Nodes with_derivatives(const Nodes& ys, const Nodes& xs) {
  const auto total = [](const Nodes& parts) {
    Node sum = reduce_sum(sin(parts[0]));
    for (size_t index = 1; index < parts.size(); ++index) sum += reduce_sum(sin(parts[index]));
    return sum;
  };
  Nodes tangents;
  for (const Node& x : xs) tangents.push_back(stop_gradient(cos(x)));
  const Node loss = total(ys);
  const Nodes first = gradients(loss, xs);
  const Node slope = jvp(loss, xs, tangents);
  Nodes all = ys;
  for (const Nodes& more : {first, gradients(total(first), xs), Nodes{slope},
                            hvp(loss, xs, tangents), gradients(slope, xs)}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

inline Node given_f64(const Shape& shape, uint64_t seed) {
  return given(random_tensor(shape, seed, DType::f64));
}

}  // namespace weft
