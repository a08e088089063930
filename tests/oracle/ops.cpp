// Weft's side of the elementwise, reduction, shape and network cases.
#include <weft/ops/einsum.h>

#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

template <class Options>
Options options_of(const Call& c) {
  Options options{c.get("keepdims", false)};
  if constexpr (requires { options.initial; }) {
    if (c.settings.contains("initial")) options.initial = c.get<double>("initial");
    if (c.settings.contains("dtype")) options.dtype = parse_dtype(c.get<std::string>("dtype"));
  }
  if constexpr (requires { options.ddof; }) options.ddof = c.get("ddof");
  if constexpr (requires { options.ord; }) options.ord = std::stod(c.get<std::string>("ord"));
  return options;
}

std::vector<PadWidth> widths_of(const Call& c) {
  std::vector<PadWidth> widths;
  for (const Extents& pair : c.get<std::vector<Extents>>("widths"))
    widths.push_back({pair[0], pair[1]});
  return widths;
}

}  // namespace

#define UNARY(name) OP(name, name(c.x[0]))
#define BINARY(name, symbol) OP(name, c.x[0] symbol c.x[1])
#define REDUCTION(name, Options) OP(name, name(c.x[0], c.axes, options_of<Options>(c)))

OpTable basic_ops() {
  return {
      // clang-format off
      UNARY(abs), UNARY(sign), UNARY(square), UNARY(exp), UNARY(expm1), UNARY(log), UNARY(log1p),
      UNARY(sqrt), UNARY(rsqrt), UNARY(sin), UNARY(cos), UNARY(tanh), UNARY(erf), UNARY(floor),
      UNARY(ceil), UNARY(relu), UNARY(leaky_relu), UNARY(sigmoid), UNARY(softplus), UNARY(silu),
      UNARY(gelu), UNARY(isnan), UNARY(isinf), UNARY(isfinite),
      BINARY(add, +), BINARY(subtract, -), BINARY(multiply, *), BINARY(divide, /),
      BINARY(remainder, %), BINARY(equal, ==), BINARY(not_equal, !=), BINARY(less, <),
      BINARY(less_equal, <=), BINARY(greater, >), BINARY(greater_equal, >=),
      // clang-format on
      OP(negative, -c.x[0]),
      OP(gelu_tanh, gelu(c.x[0], {.approximate = true})),
      OP(minimum, minimum(c.x[0], c.x[1])),
      OP(maximum, maximum(c.x[0], c.x[1])),
      OP(power, pow(c.x[0], c.x[1])),
      OP(where, where(c.x[0], c.x[1], c.x[2])),
      OP(clip, clip(c.x[0], c.get("low"), c.get("high"))),
      OP(cast, cast(c.x[0], parse_dtype(c.get<std::string>("dtype")))),
      REDUCTION(reduce_sum, ReduceOptions),
      REDUCTION(reduce_prod, ReduceOptions),
      REDUCTION(reduce_mean, ReduceOptions),
      REDUCTION(reduce_max, ReduceOptions),
      REDUCTION(reduce_min, ReduceOptions),
      REDUCTION(reduce_any, ReduceOptions),
      REDUCTION(reduce_all, ReduceOptions),
      REDUCTION(reduce_logsumexp, ReduceOptions),
      REDUCTION(reduce_var, VarianceOptions),
      REDUCTION(reduce_std, VarianceOptions),
      REDUCTION(reduce_norm, NormOptions),
      REDUCTION(argmax, ArgOptions),
      REDUCTION(argmin, ArgOptions),
      OP(cumsum, cumsum(c.x[0], c.get("axis"))),
      OP(cumprod, cumprod(c.x[0], c.get("axis"))),
      OP(softmax, softmax(c.x[0], c.get("axis"))),
      OP(log_softmax, log_softmax(c.x[0], c.get("axis"))),
      OP(matmul, matmul(c.x[0], c.x[1])),
      OP(einsum, einsum(c.get<std::string>("equation"), c.x)),
      OP(cross_entropy,
         cross_entropy(c.x[0], c.x[1], {c.get("ignore_index"), c.get<double>("smoothing")})),
      OP(reshape, reshape(c.x[0], c.get<Extents>("shape"))),
      OP(flatten, flatten(c.x[0], c.get("first"), c.get("last"))),
      OP(unflatten, unflatten(c.x[0], c.get("axis"), c.get<Extents>("shape"))),
      OP(squeeze, squeeze(c.x[0])),
      OP(expand_dims, expand_dims(c.x[0], c.axes)),
      OP(transpose, transpose(c.x[0], c.get<Extents>("order"))),
      OP(moveaxis, moveaxis(c.x[0], c.get("source"), c.get("destination"))),
      OP(broadcast_shape, broadcast_shape(c.x[0], c.get<Extents>("shape"))),
      OP(sum_to_shape, sum_to_shape(c.x[0], c.get<Extents>("shape"))),
      OP(slice, slice(c.x[0], c.get("axis"), c.get("start"), c.get("stop"), c.get("step"))),
      OP(flip, flip(c.x[0], c.get("axis"))),
      OP(pad, pad(c.x[0], widths_of(c), {c.get("value"), PadMode{c.get<uint8_t>("mode")}})),
      OP(concat, concat(c.x, c.get("axis"))),
      OP(stack, stack(c.x, c.get("axis"))),
      OP(split, split(c.x[0], c.get("count"), c.get("axis")).back()),
      OP(tile, tile(c.x[0], c.get<Extents>("repeats"))),
      OP(gather, gather(c.x[0], c.x[1], c.get("axis"))),
      OP(take_along_axis, take_along_axis(c.x[0], c.x[1], c.get("axis"))),
      OP(scatter_add, scatter_add(c.x[0], c.x[1], c.x[2], c.get("axis"))),
      OP(scatter_add_along_axis, scatter_add_along_axis(c.x[0], c.x[1], c.x[2], c.get("axis"))),
      OP(one_hot, one_hot(c.x[0], c.get("classes"))),
      OP(arange, arange(c.get("start"), c.get("stop"), c.get("step"))),
      OP(tril, tril(c.x[0], c.get("diagonal"))),
      OP(triu, triu(c.x[0], c.get("diagonal"))),
  };
}

}  // namespace oracle
