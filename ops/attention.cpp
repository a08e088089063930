#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/attention.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/attention_kernels.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/matrix_shapes.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/detail/softmax_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/matmul.h>
#include <weft/ops/random.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/softmax.h>
#include <weft/ops/transpose.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

Shape matrices(const Shape& batch, const Dim& rows, const Dim& cols) {
  return with_axes_replaced(batch, batch.rank(), batch.rank(), {rows, cols});
}

// The inputs are q, k, v and the mask, which is a scalar where there is none.
Shape attended_shape(const ShapeContext& context) {
  const Shape& q = context.shape(0);
  const Shape& k = context.shape(1);
  const Shape& v = context.shape(2);
  if (!q.has_rank() || !k.has_rank() || !v.has_rank()) return Shape::unknown_rank();
  const auto refuse = [&](const char* cause) { fail("{}: q {}, k {}, v {}", cause, q, k, v); };
  if (std::min({q.rank(), k.rank(), v.rank()}) < 2) refuse("each needs a length and a width");
  if (!unify(q[-1], k[-1])) refuse("the widths of q and k differ");
  if (!unify(k[-2], v[-2])) refuse("the lengths of k and v differ");
  std::optional<Shape> batch = broadcast_shapes(batch_of(q), batch_of(k));
  if (batch) batch = broadcast_shapes(*batch, batch_of(v));
  if (!batch) refuse("the leading axes do not broadcast");
  const Shape scores = matrices(*batch, q[-2], k[-2]);
  const std::optional<Shape> with_mask = broadcast_shapes(scores, context.shape(3));
  if (!with_mask || !unify(*with_mask, scores)) {
    fail("the mask {} does not broadcast to the scores {}", context.shape(3), scores);
  }
  return matrices(*batch, q[-2], v[-1]);
}

Node flipped(const Node& x) { return swapaxes(x, -1, -2); }

struct Settings {
  bool causal;
  bool has_mask;
  std::optional<double> scale;
  DType given;

  AttentionKernels kernels(ComputeContext& context) const {
    const Extents batch = batch_of(attended_shape(context.types())).extents();
    const double width = std::max(static_cast<double>(context.input(0).dims.back()), 1.0);
    return {context, batch, {causal, has_mask, scale.value_or(1 / std::sqrt(width))}, given};
  }

  Node scaled(const Node& x, const Node& q) const {
    return scale ? x * *scale : x * rsqrt(cast(maximum(dim(q, -1), 1), q.dtype()));
  }

  // All the weights at once, from ordinary ops.
  Node weights(const Node& q, const Node& k, const Node& mask) const {
    Node scores = scaled(matmul(q, flipped(k)), q);
    Node sees = mask;
    if (is_float(mask.dtype())) {
      scores = scores + mask;
      scores = where(scores == -INFINITY, AttentionKernels::lowest_score(q.dtype()), scores);
      sees = mask != -INFINITY;
    }
    if (causal) sees = sees && is_not_later(q, k);
    return where(sees, softmax_with_limits(where(sees, scores, -INFINITY), -1), 0);
  }

  // The same for finite scores, in the form that other programs recognise.
  Node plain_weights(const Node& q, const Node& k, const Node& mask) const {
    Node scores = scaled(matmul(q, flipped(k)), q);
    if (!has_mask && !causal) return softmax(scores);
    if (has_mask) scores = is_float(mask.dtype()) ? scores + mask : where(mask, scores, -INFINITY);
    if (causal) scores = where(is_not_later(q, k), scores, -INFINITY);
    const Node shares = softmax(scores);
    return where(isnan(shares), 0, shares);
  }

  static Node is_not_later(const Node& q, const Node& k) {
    const Node last_seen = arange(dim(q, -2)) + dim(k, -2) - dim(q, -2);
    return arange(dim(k, -2)) <= expand_dims(last_seen, 1);
  }
};

// The shapes of the gradients at q, k and v, before any broadcast is undone.
std::array<Extents, 3> gradient_dims(const ShapeContext& context) {
  const Shape batch = batch_of(attended_shape(context));
  std::array<Extents, 3> dims;
  for (size_t i = 0; i < 3; ++i) {
    dims[i] = matrices(batch, context.shape(i)[-2], context.shape(i)[-1]).extents();
  }
  return dims;
}

/// The three gradients end to end, because they share their work. Its inputs are those of the
/// Attention, its output, and the gradient there.
class AttentionGradients final : public Op {
 public:
  explicit AttentionGradients(const Settings& settings) : settings_(settings) {}

  std::string name() const override { return "AttentionGradients"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    int64_t count = 0;
    for (size_t i = 0; i < 3; ++i) {
      if (!context.shape(i).is_fixed()) return {{Dim::dynamic()}, context.dtype(0)};
    }
    for (const Extents& dims : gradient_dims(context)) count += element_count(dims);
    return {{count}, context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    return settings_.kernels(context).gradients(context.input(4), context.input(5));
  }

 private:
  Settings settings_;
};

/// One of the three. Its last input is the same from ordinary ops, and supplies its derivatives.
class AttentionGradient final : public DescribedOp {
 public:
  explicit AttentionGradient(size_t which) : which_(which) {}

  std::string name() const override { return "AttentionGradient"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(5), context.dtype(5)};
  }

  View compute(ComputeContext& context) const override {
    return library::AttentionGradients::parts_of(context.input(4),
                                                 gradient_dims(context.types()))[which_];
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {{}, {}, {}, {}, {}, context.grad()};
  }

  Description describe(const Node& node) const override { return described::As{node.inputs()[5]}; }

 private:
  size_t which_;
};

class Attention final : public DescribedOp {
 public:
  explicit Attention(const Settings& settings) : settings_(settings) {}

  std::string name() const override { return "Attention"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {attended_shape(context), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    return settings_.kernels(context).output();
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const std::vector<Node>& x = context.output().inputs();
    const Node& g = context.grad();
    const Node all = make_node(std::make_shared<AttentionGradients>(settings_),
                               {x[0], x[1], x[2], x[3], context.output(), g});
    const Node weights = settings_.weights(x[0], x[1], x[3]);
    const Node at_weights = matmul(g, flipped(x[2]));
    const Node along = reduce_sum(at_weights * weights, -1, {.keepdims = true});
    const Node at_scores = weights * (at_weights - along);
    const Node at_products = settings_.scaled(at_scores, x[0]);
    std::vector<Node> gradients{matmul(at_products, x[1]), matmul(flipped(at_products), x[0]),
                                matmul(flipped(weights), g)};
    for (size_t which = 0; which < 3; ++which) {
      std::vector<Input> inputs;
      inputs.reserve(x.size() + 2);
      for (const Node& input : x) inputs.emplace_back(input, Use::shape_only);
      inputs.insert(inputs.end(), {all, {gradients[which], Use::gradient_only}});
      gradients[which] =
          sum_like(make_node(std::make_shared<AttentionGradient>(which), inputs), x[which]);
    }
    if (is_float(x[3].dtype())) gradients.push_back(sum_like(at_scores, x[3]));
    return gradients;
  }

  Description describe(const Node& node) const override {
    const std::vector<Node>& x = node.inputs();
    return described::As{matmul(settings_.plain_weights(x[0], x[1], x[3]), x[2])};
  }

 private:
  Settings settings_;
};

Node attended(const Node& q, const Node& k, const Node& v, const Node& mask,
              const AttentionOptions& options) {
  const Tensor* known = constant_value(mask);
  const bool has_mask =
      known == nullptr || known->size() != 1 || is_float(mask.dtype()) || !known->item<bool>();
  const Settings settings{options.causal, has_mask, options.scale, q.dtype()};
  return in_arithmetic_dtype(q, [&](const Node& wide) {
    const auto widened = [&](const Node& x) {
      return is_float(x.dtype()) ? cast(x, wide.dtype()) : x;
    };
    if (options.dropout == 0) {
      return make_node(std::make_shared<Attention>(settings),
                       {wide, widened(k), widened(v), widened(mask)});
    }
    const Node queries =
        require_shape({wide, {k, Use::shape_only}, {v, Use::shape_only}, {mask, Use::shape_only}},
                      [](const ShapeContext& context) {
                        attended_shape(context);
                        return context.shape(0);
                      });
    const Node weights = settings.weights(queries, widened(k), widened(mask));
    return matmul(dropout(weights, options.dropout, {.stream = options.stream}), widened(v));
  });
}

// 1 where there are none, or their number is not fixed.
int64_t known_heads(const Shape& x) {
  return x.has_rank() && x.rank() >= 3 && x[-3].is_fixed() ? x[-3].value() : 1;
}

// With an axis for the key heads, and one for the query heads that each of them serves.
Node in_groups(const Node& x, int64_t query_heads, int64_t key_heads) {
  return reshape_by({x}, [=](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    if (!shape.has_rank() || shape.rank() < 3) return shape;
    std::vector<Dim> split{Dim::dynamic(1, key_heads), Dim::dynamic(1, query_heads / key_heads)};
    if (shape[-3] == query_heads) {
      split = {key_heads, query_heads / key_heads};
    } else if (shape[-3] == key_heads || shape[-3] == 1) {
      split = {shape[-3], 1};
    } else if (shape[-3].is_fixed()) {
      fail("{} has neither the {} heads of q nor the {} of k", shape, query_heads, key_heads);
    }
    return with_axes_replaced(shape, shape.rank() - 3, shape.rank() - 2, split);
  });
}

}  // namespace

Node attention(const Operand& q, const Node& k, const Node& v, const AttentionOptions& options) {
  return call("attention", q.location, [&] {
    require_dtype(q.dtype(), DTypes::floats);
    for (const Node& other : {k, v}) require_same_dtype(q.dtype(), other.dtype());
    const Node mask =
        options.mask.has_value() ? options.mask : constant(Tensor::full({}, true, DType::boolean));
    if (mask.dtype() != DType::boolean && mask.dtype() != q.dtype()) {
      fail("the mask must be boolean or {}, not {}; use cast", q.dtype(), mask.dtype());
    }
    const int64_t query_heads = known_heads(q.shape());
    const int64_t key_heads = known_heads(k.shape());
    const bool shares_heads =
        key_heads > 1 && query_heads > key_heads && query_heads % key_heads == 0;
    if (!shares_heads) return attended(q, k, v, mask, options);
    const auto grouped = [&](const Node& x) { return in_groups(x, query_heads, key_heads); };
    return flatten(attended(grouped(q), grouped(k), grouped(v),
                            mask.shape() == Shape{} ? mask : grouped(mask), options),
                   -4, -3);
  });
}

}  // namespace weft
