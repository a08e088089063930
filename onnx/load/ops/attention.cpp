#include <weft/onnx/load/ops/common.h>
#include <weft/ops/detail/softmax_op.h>

namespace weft::detail::onnx {
namespace {

// Where a query may see a key by their positions alone. Empty if everywhere.
Node visible_by_position(Call& c, const Node& q, const Node& k) {
  const Node key = arange(length_of(k, 2));
  const Node filled = c.has(6) ? along(c[6], 0, 4) : Node();
  const Node offset = c.has(4)   ? length_of(c[4], 2)
                      : c.has(6) ? filled - length_of(q, 2)
                                 : to_node(0);
  const Node ahead = key - (expand_dims(arange(length_of(q, 2)), 1) + offset);
  Node sees;
  const auto require = [&](const Node& condition) {
    sees = sees.has_value() ? sees && condition : condition;
  };
  if (c.flag("is_causal")) require(ahead <= 0);
  if (const int64_t left = c.integer("left_window_size", -1); left >= 0) require(ahead >= -left);
  if (const int64_t right = c.integer("right_window_size", -1); right >= 0) require(ahead <= right);
  if (c.has(6)) require(key < filled);
  return sees;
}

// Booleans, or floats to add. Empty if it hides nothing.
Node whole_mask(Call& c, const Node& q, const Node& k) {
  Node sees = visible_by_position(c, q, k);
  if (!c.has(3)) return sees;
  const bool is_bias = c[3].dtype() != DType::boolean;
  const Node given = with_rank_in(is_bias ? cast(c[3], q.dtype()) : c[3], 1);
  const Nodes none(rank_of(given), to_node(0));
  Nodes after = none;
  // From opset 24 on, a mask that is too short hides the keys beyond it.
  if (c.opset() >= 24) after.back() = length_of(k, 2) - length_of(given, -1);
  Node mask = padded_or_cropped(given, none, after,
                                {.value = is_bias ? Number(-kInfinity) : Number(false)});
  if (!sees.has_value()) return mask;
  return is_bias ? where(sees, mask, -kInfinity) : sees && mask;
}

Node for_each_query_head(const Node& x, const Node& q) {
  return gather(x, arange(length_of(q, 1)) / (length_of(q, 1) / length_of(x, 1)), 1);
}

// The products, and what the cap, the mask and the softmax make of them in turn.
Nodes stages_of_scores(const Node& q, const Node& k, const AttentionOptions& options, double cap) {
  const Node products = matmul(q, swapaxes(for_each_query_head(k, q), -1, -2));
  const Node scores = options.scale ? products * *options.scale
                                    : products * rsqrt(cast(length_of(q, -1), q.dtype()));
  const Node capped = cap > 0 ? cap * tanh(scores / cap) : scores;
  const Node& mask = options.mask;
  const Node masked = !mask.has_value()        ? capped
                      : is_float(mask.dtype()) ? capped + mask
                                               : where(mask, capped, -kInfinity);
  return {scores, capped, masked, softmax_with_limits(masked, -1)};
}

Nodes attended(Call& c) {
  const bool has_heads = rank_of(with_rank_in(c[0], 3, 4)) == 4;
  const auto with_heads = [&](size_t input, const char* count) {
    return has_heads ? with_rank_in(c[input], 4, 4)
                     : with_heads_apart(c[input], c.required<int64_t>(count));
  };
  const auto with_past = [&](size_t past, const Node& x) {
    return c.has(past) ? concat({c[past], x}, 2) : x;
  };
  c.ignore({"q_num_heads", "kv_num_heads", "softmax_precision"});
  const Node keys = with_past(4, with_heads(1, "kv_num_heads"));
  const Node values = with_past(5, with_heads(2, "kv_num_heads"));
  const Node q = widened(with_heads(0, "q_num_heads"));
  const Node k = cast(keys, q.dtype());
  const Node v = cast(values, q.dtype());

  AttentionOptions options{.mask = whole_mask(c, q, k)};
  if (const auto* scale = c.find<float>("scale")) options.scale = *scale;
  const double cap = c.real("softcap", 0);
  const Nodes stages = stages_of_scores(q, k, options, cap);
  const int64_t shown = c.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(stages)) fail("qk_matmul_output_mode cannot be {}", shown);
  const bool knows_heads = q.shape()[1].is_fixed() && k.shape()[1].is_fixed();
  const Node y = cap > 0 ? matmul(stages.back(), for_each_query_head(v, q))
                 : knows_heads
                     ? attention(q, k, v, options)
                     : attention(q, for_each_query_head(k, q), for_each_query_head(v, q), options);
  const DType dtype = c[0].dtype();
  return {cast(has_heads ? y : with_heads_joined(y), dtype), keys, values,
          cast(stages[shown], dtype)};
}

Node rotated(Call& c) {
  const bool has_heads = rank_of(with_rank_in(c[0], 3, 4)) == 4;
  const int64_t heads = c.integer("num_heads", 0);
  const Node x = widened(has_heads ? c[0] : with_heads_apart(c[0], heads));
  const int64_t given_width = c.integer("rotary_embedding_dim", 0);
  const Node half = (given_width > 0 ? to_node(given_width) : length_of(x, -1)) / 2;
  const auto table = [&](size_t input) {
    return expand_dims(slice(widened(c.has(3) ? gather(c[input], c[3]) : c[input]), -1, 0, half),
                       1);
  };
  const bool is_interleaved = c.flag("interleaved");
  const Node a = is_interleaved ? slice(x, -1, 0, 2 * half, 2) : slice(x, -1, 0, half);
  const Node b = is_interleaved ? slice(x, -1, 1, 2 * half, 2) : slice(x, -1, half, 2 * half);
  const Node pairs =
      stack({table(1) * a - table(2) * b, table(2) * a + table(1) * b}, is_interleaved ? -1 : -2);
  const Node y = concat({flatten(pairs, -2), slice(x, -1, 2 * half, length_of(x, -1))}, -1);
  return cast(has_heads ? y : with_heads_joined(y), c[0].dtype());
}

}  // namespace

OpEntries attention_ops() {
  return {
      {"Attention", Effect::other, attended},
      {"RotaryEmbedding", Effect::other, rotated, {}, {1, 2}},
  };
}

}  // namespace weft::detail::onnx
