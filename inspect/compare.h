#pragma once

#include <weft/graph/tensor.h>

#include <optional>
#include <string>

namespace weft {

/// Nothing if the dtypes and shapes are equal, and each element is within
/// `tolerance + relative_tolerance * |expected|`. Else how many differ, and the worst of them.
/// NaN matches only NaN, and an infinity only itself.
std::optional<std::string> describe_difference(const Tensor& actual, const Tensor& expected,
                                               double tolerance = 0, double relative_tolerance = 0);

}  // namespace weft
