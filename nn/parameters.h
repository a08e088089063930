// What all layers share in making and using their variables.
#pragma once

#include <weft/graph/leaves.h>
#include <weft/nn/init.h>
#include <weft/ops/cast.h>

#include <algorithm>
#include <cmath>

namespace weft::detail {

/// The variable `<layer>.<name>`, with the dtype and the trainability of the layer's options.
template <class Options>
Node parameter(const std::string& layer, const char* name, const Shape& shape,
               const Initializer& initializer, const Options& options) {
  return variable(layer + "." + name, shape, initializer, {options.dtype, options.trainable});
}

/// `chosen`, or else PyTorch's default: uniform within 1 / sqrt(fan_in).
inline Initializer or_default(const Initializer& chosen, int64_t fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(std::max<int64_t>(fan_in, 1)));
  return chosen ? chosen : init::uniform(-bound, bound);
}

/// For an input of a half type, an f32 parameter is the master copy of a narrowed one.
inline Node matched(const Node& parameter, const Node& x) {
  return is_half(x.dtype()) && parameter.dtype() == DType::f32 ? cast(parameter, x.dtype())
                                                               : parameter;
}

}  // namespace weft::detail
