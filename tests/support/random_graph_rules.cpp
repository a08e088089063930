// One rule for each op or way of calling it. Where a rule throws on fixed shapes, it does not
// apply.
#include <numeric>

#include "support/lambda_op.h"
#include "support/random_graph_choices.h"

// A rule of the choices `c`. In all but RULE, `x` is the operand in the form that the name says.
#define RULE(name, ...)                                  \
  Rule {                                                 \
    name, [](Choices& c) -> Node { return __VA_ARGS__; } \
  }
#define RULE_ON(name, form, prepare, ...) \
  Rule {                                  \
    name, [](Choices& c) -> Node {        \
      prepare;                            \
      const Node x = c.form();            \
      return __VA_ARGS__;                 \
    }                                     \
  }
#define ON(form, name, ...) RULE_ON(name, form, , __VA_ARGS__)
#define ALONG(form, name, ...) RULE_ON(name, form, const int64_t axis = c.axis(), __VA_ARGS__)
#define AT_RANK(rank, form, name, ...) RULE_ON(name, form, c.with_rank(rank), __VA_ARGS__)

namespace weft {
namespace {

using Rules = std::vector<Rule>;

Node positive(const Node& x) { return 0.5 + x * x; }

Rules elementwise_rules() {
  return {
      ON(real, "add", x + c.beside(x)),
      ON(real, "subtract", c.beside(x) - x),
      ON(real, "multiply", x * c.beside(x)),
      ON(real, "divide", c.beside(x) / positive(x)),
      ON(real, "remainder", (x + 0.0371) % positive(c.beside(x))),
      ON(real, "scale", -x * 0.75 + 0.3),
      ON(real, "square", square(tanh(x))),
      ON(real, "abs", abs(x - 0.0371) * sign(c.beside(x) + 0.0371)),
      ON(real, "extremes", c.coin() ? minimum(x, c.beside(x)) : maximum(c.beside(x), x)),
      ON(real, "clip", c.coin() ? clip(x, -0.437, 0.561) : clip(x, c.beside(x) - 1.0371, 0.561)),
      ON(real, "exp", c.one_of({exp, expm1})(sin(x))),
      ON(real, "positive_domain", c.one_of({log, log1p, sqrt, rsqrt})(positive(x))),
      ON(real, "pow", c.coin() ? pow(positive(cos(x)), sin(c.beside(x))) : pow(sin(x), 3)),
      ON(real, "bounded", c.one_of({sin, cos, tanh, erf, sigmoid})(x)),
      ON(real, "round", x + c.one_of({floor, ceil})(3 * x + 0.0371)),
      ON(real, "rectify", c.coin() ? relu(x + 0.0371) : leaky_relu(x - 0.0371, 0.2)),
      ON(real, "smooth", c.one_of({softplus, silu})(x)),
      ON(real, "gelu", gelu(x, {.approximate = c.coin()})),
      ON(any, "where", where(c.truth(), x, c.beside(x))),
      ON(real, "classify", where(isfinite(x) && !(isnan(x) || isinf(x)), x, 1)),
      ON(real, "compare", c.coin() ? x < c.beside(x) + 0.0371 : x >= c.beside(x) - 0.0371),
      ON(integer, "compare_integers", (x == c.beside(x) || x > 3) && (x != 1 || x <= c.beside(x))),
      ON(integer, "integer_arithmetic", (x * c.beside(x) - 3 + x) % 7),
      ON(integer, "integer_division", x / (c.beside(x) % 3 + 1)),
      ON(real, "cast_float", cast(x, c.float_dtype())),
      ON(integer, "cast_integer", cast(x, c.any_dtype())),
      ON(real, "like", x * full_like(x, 0.5) + c.one_of({zeros_like, ones_like})(c.beside(x))),
      ON(real, "own_transpose", x + transpose(x)),
  };
}

Axes some_axes(Choices& c) {
  std::vector<Size> axes;
  for (int64_t axis = 0; axis < c.rank(); ++axis) {
    if (c.one_in(3)) axes.push_back(c.size(c.coin() ? axis : axis - c.rank()));
  }
  if (axes.empty() && c.rank() > 0 && !c.one_in(4)) axes.push_back(c.size(-1));
  return {Sizes(axes), c.one_in(4)};
}

Rules reduction_rules() {
  return {
      ON(any, "reduce_sum", reduce_sum(x, some_axes(c), {.keepdims = c.coin()})),
      AT_RANK(3, real, "mixed_keepdims",
              reduce_sum(x, {c.size(0), -1}, {.keepdims = {true, false}})),
      ON(any, "reduce_mean", reduce_mean(x, some_axes(c), {.keepdims = c.coin()})),
      ON(real, "reduce_prod", reduce_prod(1 + 0.01 * sin(x), some_axes(c), {.keepdims = c.coin()})),
      ON(any, "reduce_max", reduce_max(x, some_axes(c), {.keepdims = c.coin()})),
      ON(real, "reduce_min", reduce_min(x, some_axes(c), {.initial = 0.371})),
      ON(truth, "reduce_any", c.coin() ? reduce_any(x, some_axes(c)) : reduce_all(x, some_axes(c))),
      ON(real, "reduce_var", reduce_var(x, some_axes(c), {.keepdims = c.coin()})),
      ON(real, "reduce_std", reduce_std(x + c.other(c.dims(), x.dtype()), some_axes(c))),
      ON(real, "reduce_norm", reduce_norm(positive(x), some_axes(c), {.ord = c.pick(1, 3)})),
      ON(real, "reduce_logsumexp", reduce_logsumexp(x, some_axes(c), {.initial = 0})),
      ON(any, "argmax", (c.coin() ? argmax(x, some_axes(c)) : argmin(x, some_axes(c))) % 7),
      ON(real, "centre", x - reduce_mean(x, some_axes(c), {.keepdims = true})),
      ON(real, "sum_to_shape", sum_to_shape(x, shape_of(c.beside(x)))),
      ALONG(any, "cumsum", cumsum(x, c.size(axis), {.exclusive = c.coin(), .reverse = c.coin()})),
      ALONG(real, "cumprod", cumprod(1 + 0.01 * sin(x), c.size(axis), {.reverse = c.coin()})),
      ALONG(real, "softmax", softmax(x, {c.size(axis)})),
      ON(real, "log_softmax", log_softmax(x, some_axes(c))),
  };
}

std::vector<int64_t> some_order(Choices& c) {
  std::vector<int64_t> order(c.rank());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t at = 1; at < c.rank(); ++at) std::swap(order[at], order[c.pick(0, at)]);
  return order;
}

Node padded(Choices& c) {
  const auto mode = static_cast<PadMode>(c.coin() ? 0 : c.pick(1, 4));
  std::vector<PadWidth> widths(c.rank());
  for (PadWidth& width : widths) width = {c.size(c.pick(0, 2)), c.pick(0, 1)};
  return pad(c.any(), widths,
             {.value = mode == PadMode::constant ? c.pick(0, 1) : 0, .mode = mode});
}

Node joined(Choices& c) {
  const int64_t axis = c.axis();
  const Node x = c.any();
  const Node more =
      c.other(c.dims_with(axis, c.coin() ? c.length_of(axis) : c.length()), x.dtype());
  return concat(c.coin() ? Nodes{x, more} : Nodes{more, x, x}, axis);
}

Rules view_rules() {
  return {
      ON(any, "transpose", c.coin() ? transpose(x) : transpose(x, some_order(c))),
      ALONG(any, "swapaxes", c.one_of({swapaxes, moveaxis})(x, axis, c.axis())),
      ON(any, "reshape", reshape(x, {c.size(c.pick(1, 4)), -1})),
      ALONG(any, "reshape_by_dim", reshape(x, {dim(x, axis), -1})),
      ON(any, "reshape_like", reshape(x, shape_of(transpose(x)))),
      ALONG(any, "flatten", flatten(x, axis, -1)),
      ALONG(any, "unflatten", unflatten(x, axis, {-1, c.size(c.pick(1, 4))})),
      ON(any, "squeeze", squeeze(x)),
      ON(any, "expand_dims", expand_dims(x, {c.size(c.pick(-c.rank() - 1, c.rank()))})),
      ON(any, "broadcast_shape", broadcast_shape(x, {c.size(c.pick(1, 3)), shape_of(x)})),
      ON(any, "broadcast_last", broadcast_shape(x, {shape_of(x), c.pick(1, 3)}, {c.rank()})),
      ALONG(any, "slice",
            slice(x, axis, c.size(c.pick(0, 1)), c.one_of({-1, 3, 999}), c.pick(1, 3))),
      ALONG(any, "slice_back",
            slice(x, axis, c.size(c.pick(-2, -1)), -dim(x, axis) - 1, -c.pick(1, 2))),
      ALONG(real, "difference", slice(x, axis, 1, dim(x, axis)) - slice(x, axis, 0, -1)),
      ALONG(any, "flip", flip(x, axis)),
      ALONG(any, "split", split(x, c.pick(2, 3), axis)[c.pick(0, 1)]),
      ALONG(any, "split_sizes", split_sizes(x, {1, dim(x, axis) - 1}, axis)[1]),
      Rule{"concat", joined},
      ON(any, "stack", stack({x, c.other(c.dims(), x.dtype())}, c.pick(0, c.rank()))),
      ON(any, "tile", tile(x, {c.size(c.pick(1, 3)), c.pick(1, 2)})),
      Rule{"pad", padded},
      ON(any, "triangle", c.one_of({tril, triu})(x, c.size(c.pick(-1, 1)))),
  };
}

Node indices_along(Choices& c, int64_t axis, const Extents& dims) {
  return c.indices(dims, -c.length_of(axis), c.length_of(axis));
}

Node scattered(Choices& c) {
  const int64_t axis = c.axis();
  const Node x = c.real();
  const int64_t count = c.length();
  const Extents dims = c.dims_with(axis, count);
  const Node updates = c.other(dims, x.dtype());
  return c.coin() ? scatter_add(x, indices_along(c, axis, {count}), updates, axis)
                  : scatter_add_along_axis(x, indices_along(c, axis, dims), updates, axis);
}

Node sliced_by_data(Choices& c, bool updates) {
  const int64_t axis = c.axis();
  const Node x = c.any();
  const int64_t length = c.pick(1, c.length_of(axis));
  const Node start = c.indices({}, 0, c.length_of(axis) - length + 1);
  if (!updates) return dynamic_slice(x, axis, start, c.size(length));
  return dynamic_update_slice(x, c.other(c.dims_with(axis, length), x.dtype()), axis, start);
}

Rules indexing_rules() {
  return {
      ALONG(any, "gather", gather(x, indices_along(c, axis, Extents(c.pick(0, 2), 3)), axis)),
      ALONG(any, "gather_arange", gather(x, arange(dim(x, axis)) / c.pick(1, 3), axis)),
      ALONG(any, "take_along_axis",
            take_along_axis(x, indices_along(c, axis, c.dims_with(axis, c.length())), axis)),
      AT_RANK(2, real, "embedding", embedding(c.indices({c.length(), 2}, 0, c.dims()[0]), x)),
      ON(integer, "one_hot", one_hot(cast(x, DType::i64) % 3, c.size(3), {.dtype = c.any_dtype()})),
      Rule{"scatter_add", scattered},
      RULE("dynamic_slice", sliced_by_data(c, false)),
      RULE("dynamic_update_slice", sliced_by_data(c, true)),
  };
}

// Its scale keeps the sums of products near 1.
Node weight(Choices& c, const Node& x, const Extents& dims, int64_t depth) {
  const Node value = c.other(dims, x.dtype());
  return depth > 8 ? value * (2 / std::sqrt(depth)) : value;
}

Node product(Choices& c, bool on_the_left) {
  if (c.rank() < 2 && c.coin()) c.with_rank(2);
  if (c.rank() == 0) c.with_rank(1);
  const Node x = c.real();
  const int64_t depth = c.length_of(on_the_left || c.rank() == 1 ? -1 : -2);
  Extents dims{depth, c.length()};
  if (!on_the_left) std::swap(dims[0], dims[1]);
  if (c.rank() > 2 && c.coin()) dims.insert(dims.begin(), c.length_of(-3));
  if (c.one_in(8)) dims = {depth};
  const Node w = weight(c, x, dims, depth);
  return on_the_left ? matmul(x, w) : matmul(w, x);
}

Node dense(Choices& c) {
  const Node x = c.with_rank(c.pick(2, 3)).real();
  const int64_t width = c.length();
  const Node w = weight(c, x, {c.length_of(-1), width}, c.length_of(-1));
  return tanh(matmul(x, w) + c.other({width}, x.dtype()));
}

Node convolved(Choices& c, int64_t axes, bool transposed) {
  const Node x = c.with_rank(2 + axes).real();
  const int64_t channels = c.dims()[1];
  const int64_t groups = c.one_of<int64_t>({1, 1, 2, channels});
  if (groups == 0) throw Error("there are no channels");
  const int64_t filters = c.one_of({1, 2, 3, 8, 20});
  Extents dims =
      transposed ? Extents{channels, filters} : Extents{filters * groups, channels / groups};
  for (int64_t axis = 0; axis < axes; ++axis) dims.push_back(c.pick(1, 3));
  const Node w = weight(c, x, dims, 4 * channels / groups);
  const Pair stride{c.pick(1, 2), c.pick(1, 3)};
  const Pair padding{c.pick(0, 2), c.pick(0, 1)};
  const Pair dilation{c.pick(1, 2), c.one_of({1, 1, 2})};
  const int64_t extra = c.pick(0, stride.height - 1);
  if (axes == 1) {
    return transposed ? conv_transpose1d(
                            x, w, {stride.height, padding.height, extra, groups, dilation.height})
                      : conv1d(x, w, {stride.height, padding.height, dilation.height, groups});
  }
  return transposed ? conv_transpose2d(x, w, {stride, padding, {extra, 0}, groups, dilation})
                    : conv2d(x, w, {stride, padding, dilation, groups});
}

Node attended(Choices& c) {
  const Node q = c.with_rank(c.pick(2, 4)).real();
  const int64_t keys = c.coin() ? c.length_of(-2) : c.length();
  Extents dims = c.dims_with(-2, keys);
  if (c.rank() > 2 && c.one_in(3)) dims[c.rank() - 3] = 1;
  // The scores are no node, so the limit on a node's size does not see them.
  if (c.elements() * keys > 4'000'000) throw Error("it is too much work");
  const Node k = c.other(dims, q.dtype());
  if (c.coin()) dims.back() = c.pick(1, 9);
  const Node v = c.other(dims, q.dtype());
  AttentionOptions options{.causal = c.coin()};
  if (c.coin())
    options.mask = c.other({c.length_of(-2), keys}, c.coin() ? q.dtype() : DType::boolean);
  return attention(q, k, v, options);
}

Node per_channel(Choices& c, const Node& x, int64_t axis) {
  return c.one_in(3) ? Node() : c.other({c.length_of(axis)}, x.dtype());
}

Node batch_normalised(Choices& c) {
  const Node x = c.with_rank(c.pick(2, 4)).real();
  const Node mean = per_channel(c, x, 1);
  // Whether the batch is too small depends on the ranks, so it shows only when a plan is made.
  if (!mean.has_value() && c.elements() <= c.dims()[1]) throw Error("the batch is too small");
  if (!mean.has_value() && c.is_in_a_body()) throw Error("the statistics are a collective");
  const Node variance = mean.has_value() ? positive(c.other({c.dims()[1]}, x.dtype())) : Node();
  const Node gain = per_channel(c, x, 1);
  return batch_norm(x, mean, variance, gain, per_channel(c, x, 1), {.eps = 0.1});
}

Rules network_rules() {
  return {
      RULE("matmul_left", product(c, true)),
      RULE("matmul_right", product(c, false)),
      Rule{"dense", dense},
      AT_RANK(2, integer, "matmul_integers", matmul(x, transpose(x)) % 7),
      AT_RANK(3, real, "einsum_batch",
              einsum("bij,bkj->kbi", {x, weight(c, x, c.dims(), c.dims()[2])})),
      AT_RANK(3, real, "einsum_three",
              einsum("...ij,jk,i->k...", {x, weight(c, x, {c.dims()[2], 3}, c.dims()[2]),
                                          weight(c, x, {c.dims()[1]}, c.dims()[1])})),
      AT_RANK(2, real, "einsum_diagonal",
              einsum("ii,ij->ji", {c.other({c.dims()[0], c.dims()[0]}, x.dtype()), x})),
      RULE("conv1d", convolved(c, 1, false)),
      RULE("conv2d", convolved(c, 2, false)),
      RULE("conv_transpose1d", convolved(c, 1, true)),
      RULE("conv_transpose2d", convolved(c, 2, true)),
      AT_RANK(3, real, "max_pool1d",
              max_pool1d(x, c.pick(2, 3), {c.pick(0, 2), c.pick(0, 1), 1, c.coin()})),
      AT_RANK(4, real, "max_pool2d",
              max_pool2d(x, {2, c.pick(1, 3)},
                         {c.pick(0, 2), {c.pick(0, 1), 0}, {1, c.pick(1, 2)}, c.coin()})),
      AT_RANK(3, real, "avg_pool1d",
              avg_pool1d(x, c.pick(2, 3), {c.pick(0, 2), c.pick(0, 1), c.coin(), c.coin()})),
      AT_RANK(4, real, "avg_pool2d",
              avg_pool2d(x, {c.pick(2, 3), 2}, {c.pick(0, 2), c.pick(0, 1), c.coin(), c.coin()})),
      AT_RANK(c.pick(1, 3), real, "layer_norm",
              layer_norm(x, per_channel(c, x, -1), per_channel(c, x, -1), {.eps = 0.1})),
      AT_RANK(c.pick(1, 3), real, "rms_norm", rms_norm(x, per_channel(c, x, -1), {.eps = 0.1})),
      Rule{"batch_norm", batch_normalised},
      Rule{"attention", attended},
  };
}

LossReduction some_reduction(Choices& c) { return static_cast<LossReduction>(c.pick(0, 2)); }

Node target(Choices& c, const Node& x) { return c.other(c.dims(), x.dtype()) + 0.0371; }

Rules loss_rules() {
  return {
      AT_RANK(
          c.pick(1, 3), real, "cross_entropy",
          cross_entropy(x, c.indices({c.dims().begin(), c.dims().end() - 1}, 0, c.dims().back()),
                        {c.one_of({-100, 1}), c.one_of({0.0, 0.1}), some_reduction(c)})),
      ON(real, "mse_loss", c.one_of({mse_loss, l1_loss})(x, target(c, x), {some_reduction(c)})),
      ON(real, "huber_loss", huber_loss(x, target(c, x), {0.561, some_reduction(c)})),
      // The sine of a NaN would fail the step.
      ON(real, "binary_cross_entropy",
         binary_cross_entropy(0.5 + 0.4 * sin(where(isfinite(x), x, 0)), full_like(x, 0.25),
                              {c.beside(x), some_reduction(c)})),
      ON(real, "binary_cross_entropy_with_logits",
         binary_cross_entropy_with_logits(x, sigmoid(target(c, x)),
                                          {{}, positive(c.beside(x)), some_reduction(c)})),
  };
}

Node doubled_on_the_host(const Node& x) {
  const HostCallback twice = [](std::span<const Tensor> inputs, Tensor& output) {
    Values values = inputs[0].to_vector<double>();
    for (double& value : values) value *= 2;
    output = tensor(output.shape(), values, output.dtype());
  };
  return custom_gradient(on_host(x, twice), {x}, [](const Node& grad) { return Nodes{2 * grad}; });
}

Node stopped(Choices& c) {
  c.graph.has_true_gradients = false;
  const Node x = c.real();
  return x * stop_gradient(cos(x));
}

Node forward_derivative(Choices& c) {
  const Node leaf = c.float_leaf();
  return jvp(c.real(), {leaf}, {cos(leaf)});
}

Node reduced_in_buckets(Choices& c) {
  const Node x = c.real();
  const Nodes sums =
      all_reduce({x, c.other(c.dims(), x.dtype())}, {.bucket_bytes = c.one_of({0, 1 << 20})});
  return sums[0] * sums[1];
}

// Well conditioned, whatever the matrices `x` hold.
Node dominant(const Node& x) {
  const Node bounded = sin(cast(x, DType::f64));
  const Node gram = matmul(bounded, swapaxes(bounded, -1, -2));
  return gram / cast(dim(x, -1) + 1, DType::f64) + eye(dim(x, -2), DType::f64);
}

Node factorised(Choices& c) {
  constexpr int64_t kMostRows = 12;
  c.with_rank(c.pick(2, 3));
  if (c.length_of(-2) > kMostRows) throw Error("the matrix is too large");
  const Node x = c.real();
  const Node a = dominant(x);
  switch (c.pick(0, 3)) {
    case 0: return linalg::solve_triangular(linalg::cholesky(a), cast(x, DType::f64));
    case 1: return linalg::solve(a + 0.1 * triu(a), cast(x, DType::f64));
    case 2: return linalg::slogdet(a).logabsdet;
    default: return square(linalg::qr(a).r);
  }
}

Rules science_rules() {
  return {
      ON(real, "trigonometry",
         c.one_of({tan, asin, acos, atan, sinh, cosh, asinh, atanh})(0.8 * sin(x))),
      ON(real, "polar", c.one_of({atan2, hypot, logaddexp})(x, positive(c.beside(x)))),
      ON(real, "special", c.one_of({erfc, erfinv, lgamma, digamma, log2})(0.6 + 0.3 * sin(x))),
      ALONG(integer, "sort", c.coin() ? sort(x, axis) : argsort(x, axis) % 7),
      ALONG(integer, "topk", topk(x, c.size(c.pick(0, 2)), {.axis = axis}).values),
      ALONG(any, "select", select(x, axis, c.pick(-2, 1))),
      ALONG(any, "roll", roll(x, c.size(c.pick(-3, 3)), axis)),
      ON(any, "diagonal", diagonal(x, c.pick(-1, 1))),
      ON(real, "interpolate",
         interpolate(x, {c.size(c.pick(1, 5))}, {static_cast<InterpolateMode>(c.pick(0, 2))})),
      ON(real, "adaptive_avg_pool2d", adaptive_avg_pool2d(x, c.pick(1, 3))),
      Rule{"linalg", factorised},
  };
}

Rules outside_bodies(Rules rules) {
  for (Rule& rule : rules) rule.suits_a_body = false;
  return rules;
}

Rules collective_rules() {
  return outside_bodies({
      ON(real, "all_reduce", all_reduce(x)),
      ON(integer, "all_reduce_integers", all_reduce(x)),
      Rule{"all_reduce_buckets", reduced_in_buckets},
      ON(real, "broadcast_from_root", broadcast(x, 0)),
  });
}

Rules draw_rules() {
  return outside_bodies({
      ON(real, "dropout", dropout(x, 0.3, {.stream = c.stream()})),
      ON(real, "random_floats",
         x * random_uniform(shape_of(x), {x.dtype(), c.stream()}) +
             random_normal(shape_of(x), {x.dtype(), c.stream()})),
      ON(integer, "randint", x + randint(0, 3, shape_of(x), {x.dtype(), c.stream()})),
  });
}

Rules other_rules() {
  return {
      ON(real, "host", doubled_on_the_host(x)),
      Rule{"stop_gradient", stopped},
  };
}

// The loss's gradient then holds second derivatives.
Rules derivative_rules() {
  return outside_bodies({
      ON(real, "gradients", tanh(gradients(reduce_sum(sin(x)), {c.float_leaf()})[0])),
      Rule{"jvp", forward_derivative},
  });
}

}  // namespace

const std::vector<Rule>& all_rules() {
  static const Rules kAll = [] {
    Rules all;
    for (const auto family :
         {elementwise_rules, reduction_rules, view_rules, indexing_rules, network_rules, loss_rules,
          collective_rules, draw_rules, other_rules, derivative_rules, science_rules}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return kAll;
}

}  // namespace weft
