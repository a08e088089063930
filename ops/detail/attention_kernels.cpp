#include <weft/graph/format.h>
#include <weft/graph/op_context.h>
#include <weft/ops/detail/attention_kernels.h>
#include <weft/ops/detail/offers.h>

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

constexpr int64_t kBlock = 64;
// Each block has kernels of its own, so without a limit a fed length could fill memory with a plan.
constexpr int64_t kMostLength = int64_t{1} << 22;

Extents matrices(Extents batch, int64_t rows, int64_t cols) {
  batch.insert(batch.end(), {rows, cols});
  return batch;
}

View batched(const View& x, const Extents& batch) {
  return x.broadcast_to(matrices(batch, x.dims[x.rank() - 2], x.dims.back()));
}

View reduce_along(ComputeContext& context, Reducer reducer, const Extents& dims, const Expr& value,
                  int axis) {
  std::vector<bool> axes(dims.size());
  axes[axis] = true;
  return context.reduce(reducer, dims, value, axes);
}

}  // namespace

AttentionKernels::AttentionKernels(ComputeContext& context, const Extents& batch,
                                   const library::Attention& call, DType given)
    : context_(context),
      row_axis_(static_cast<int>(batch.size())),
      q_(batched(context.input(0), batch)),
      k_(batched(context.input(1), batch)),
      v_(batched(context.input(2), batch)),
      call_(call),
      given_(given),
      queries_(q_.dims[row_axis_]),
      keys_(k_.dims[row_axis_]),
      mask_(context.input(3).broadcast_to(matrices(batch, queries_, keys_))) {}

std::vector<AttentionKernels::Span> AttentionKernels::blocks_of(int64_t length) {
  if (length > kMostLength) fail("a length of {} is over the limit of {}", length, kMostLength);
  std::vector<Span> blocks;
  for (int64_t first = 0; first < length; first += kBlock) {
    blocks.push_back({first, std::min(kBlock, length - first)});
  }
  return blocks;
}

AttentionKernels::Span AttentionKernels::keys_seen_by(Span queries) const {
  return {0, call_.causal ? std::max<int64_t>(queries.first + queries.count + keys_ - queries_, 0)
                          : keys_};
}

View AttentionKernels::scores_of(Span keys, Span queries) const {
  View mask = flipped(columns(rows(mask_, queries), keys));
  const int64_t lead = queries.first - keys.first + keys_ - queries_;
  if (call_.causal && keys.count - 1 > lead) {
    const Expr key = *context_.iota(keys.count, DType::i64).reshape({keys.count, 1});
    const Expr is_earlier = key <= Expr(context_.iota(queries.count, DType::i64)) + lead;
    // A map of its own, so that heads with the same mask share it.
    mask = context_.map(mask.dims, is_float(mask.dtype) ? where(is_earlier, mask, -INFINITY)
                                                        : Expr(mask) && is_earlier);
  }
  const Expr scores =
      Expr(context_.matmul(rows(k_, keys), flipped(rows(q_, queries)))) * call_.scale;
  if (!is_float(mask.dtype)) return context_.map(mask.dims, where(Expr(mask), scores, -INFINITY));
  const Expr biased = maximum(scores + mask, lowest_score(mask.dtype));
  return context_.map(mask.dims, where(Expr(mask) == -INFINITY, -INFINITY, biased));
}

View AttentionKernels::weights_of(const View& scores, const View& max) const {
  if (!is_float(mask_.dtype)) return context_.map(scores.dims, exp(Expr(scores) - max));
  // Keys with a mask of inf share the whole weight.
  return context_.map(scores.dims, exp(where(Expr(scores) == max, 0, Expr(scores) - max)));
}

AttentionKernels::Softmax AttentionKernels::softmax_of(Span queries) const {
  const View scores = scores_of(keys_seen_by(queries), queries);
  // A query that sees nothing gets a finite maximum, so that its weights are 0 and not NaN.
  const View highest = reduce_along(context_, Reducer::max, scores.dims, scores, row_axis_);
  const View max = context_.map(highest.dims, where(Expr(highest) == -INFINITY, 0, highest));
  const Expr total =
      reduce_along(context_, Reducer::sum, scores.dims, weights_of(scores, max), row_axis_);
  return {max, context_.map(max.dims, where(total == 0, 0, 1 / total))};
}

AttentionKernels::Softmax AttentionKernels::softmax_of_all() const {
  if (queries_ <= kBlock) return softmax_of({0, queries_});
  const Extents dims = matrices({q_.dims.begin(), q_.dims.begin() + row_axis_}, 1, queries_);
  Softmax all{context_.allocate(dims, q_.dtype), context_.allocate(dims, q_.dtype)};
  for (const Span queries : blocks_of(queries_)) {
    const Softmax part = softmax_of(queries);
    context_.store(columns(all.max, queries), part.max, Write::replace);
    context_.store(columns(all.inverse_total, queries), part.inverse_total, Write::replace);
  }
  return all;
}

std::vector<View> AttentionKernels::operands_in(DType dtype) const {
  const auto cast = [&](const View& view) { return in_dtype(context_, view, dtype); };
  return {cast(q_), cast(k_), cast(v_), mask_};
}

std::optional<std::vector<View>> AttentionKernels::offer_forward(DType dtype) const {
  if (std::max(queries_, keys_) > kMostLength) return std::nullopt;
  const Extents batch(q_.dims.begin(), q_.dims.begin() + row_axis_);
  Extents stored = batch;
  stored.insert(stored.begin() + library::Attention::stored_axis_of_queries(q_.rank()), queries_);
  stored.push_back(v_.dims.back());
  return OpContext::of(context_).offer(
      {call_, operands_in(dtype), {{stored, dtype}, {matrices(batch, 2, queries_), q_.dtype}}});
}

std::optional<std::vector<View>> AttentionKernels::offer_backward(DType dtype, const View& output,
                                                                  const View& gradient) const {
  const std::optional<std::vector<View>> forward = offer_forward(dtype);
  if (!forward) return std::nullopt;
  std::vector<View> views = operands_in(dtype);
  views.insert(views.end(), {in_dtype(context_, output, dtype), forward->back(),
                             in_dtype(context_, gradient, dtype)});
  return OpContext::of(context_).offer(
      {library::AttentionGradients{call_}, views, {{{gradient_count()}, dtype}}});
}

View AttentionKernels::output() const {
  const auto offer = [&](DType dtype) { return offer_forward(dtype); };
  if (const std::optional<View> result = first_taken(context_, given_, offer))
    return library::Attention::output_in(*result);
  const Extents& dims = context_.output_dims();
  View whole = library::AttentionGradients::part_of(
      context_.allocate({element_count(dims)}, q_.dtype), 0, dims);
  for (const Span queries : blocks_of(queries_)) {
    const Span keys = keys_seen_by(queries);
    const auto [max, inverse_total] = softmax_of(queries);
    const View weights = weights_of(scores_of(keys, queries), max);
    const Expr mixed = context_.matmul(flipped(weights), rows(v_, keys));
    context_.store(rows(whole, queries), mixed * flipped(inverse_total), Write::replace);
  }
  return whole;
}

// The forward kernels are issued here too, and merge with the output's. Of those, only two numbers
// for each query stay alive: unless all is one block, the weights are made again by blocks of keys.
View AttentionKernels::gradients(const View& output, const View& gradient) const {
  const auto offer = [&](DType dtype) { return offer_backward(dtype, output, gradient); };
  if (const std::optional<View> result = first_taken(context_, given_, offer)) return *result;
  View flat = context_.allocate({gradient_count()}, q_.dtype);
  const auto [at_q, at_k, at_v] =
      library::AttentionGradients::parts_of(flat, {q_.dims, k_.dims, v_.dims});
  const auto [max, inverse_total] = softmax_of_all();
  const View scaled = context_.map(gradient.dims, Expr(gradient) * flipped(inverse_total));
  const View along_output = flipped(
      reduce_along(context_, Reducer::sum, output.dims, Expr(scaled) * output, row_axis_ + 1));

  const int64_t blind = call_.causal || keys_ == 0 ? std::max<int64_t>(queries_ - keys_, 0) : 0;
  context_.store(rows(at_q, {0, blind}), 0, Write::replace);
  for (const Span keys : blocks_of(keys_)) {
    const int64_t first = call_.causal ? std::max<int64_t>(keys.first + queries_ - keys_, 0) : 0;
    const Span queries{first, queries_ - first};
    const View weights = weights_of(scores_of(keys, queries), columns(max, queries));
    const Expr at_weights = context_.matmul(rows(v_, keys), flipped(rows(scaled, queries)));
    const View at_products = context_.map(
        weights.dims, (at_weights - columns(along_output, queries)) * call_.scale * weights);
    context_.store(rows(at_v, keys), context_.matmul(weights, rows(scaled, queries)),
                   Write::replace);
    context_.store(rows(at_k, keys), context_.matmul(at_products, rows(q_, queries)),
                   Write::replace);
    context_.store(rows(at_q, queries), context_.matmul(flipped(at_products), rows(k_, keys)),
                   keys.first == 0 ? Write::replace : Write::add);
  }
  return flat;
}

}  // namespace weft::detail
