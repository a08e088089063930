// One row for each op and each way of calling it. op_table_test.cpp checks every row's values,
// its derivatives to third order, and that options, views and dynamic shapes change neither.
#pragma once

#include "support/helpers.h"

namespace weft {

struct OpInput {
  Shape shape;
  double low = -2;
  double high = 2;
  /// f64 stands for each float dtype in turn.
  DType dtype = DType::f64;
};

inline OpInput positive(const Shape& shape) { return {shape, 0.5, 2}; }
inline OpInput integers(const Shape& shape, double low, double end, DType dtype = DType::i64) {
  return {shape, low, end, dtype};
}

struct OpCase {
  std::string name;
  std::vector<OpInput> inputs;
  std::function<Node(const Nodes&)> build;
  std::function<reference::Array(const reference::Arrays&)> expected;
};

using OpCases = std::vector<OpCase>;

OpCases elementwise_cases();
OpCases reduction_cases();
OpCases shape_cases();
OpCases product_cases();
OpCases loss_cases();
OpCases window_cases();
OpCases sequence_cases();
OpCases function_cases();
OpCases order_cases();
OpCases linalg_cases();

inline OpCases all_cases() {
  OpCases all;
  for (const auto table :
       {elementwise_cases, reduction_cases, shape_cases, product_cases, loss_cases, window_cases,
        sequence_cases, function_cases, order_cases, linalg_cases}) {
    std::ranges::move(table(), std::back_inserter(all));
  }
  return all;
}

}  // namespace weft

// A row's two functions, each of the list of inputs `x`.
#define BUILD(...) [=]([[maybe_unused]] const Nodes& x) -> Node { return __VA_ARGS__; }
#define EXPECTED(...) \
  [=]([[maybe_unused]] const reference::Arrays& x) -> reference::Array { return __VA_ARGS__; }
// The same, element by element: of the operands `x[0]`, ..., or of the output's index `i`.
#define EACH(...)                                                                       \
  [=](const reference::Arrays& all) {                                                   \
    return reference::zip(all, [=](const Values& x) -> double { return __VA_ARGS__; }); \
  }
#define AT_INDEX(dims, ...)                                                                       \
  [=]([[maybe_unused]] const reference::Arrays& x) {                                              \
    return reference::generate(                                                                   \
        dims, [&]([[maybe_unused]] const reference::Index& i) -> double { return __VA_ARGS__; }); \
  }
