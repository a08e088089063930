#include <weft/ops/attention_kernels.h>

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

constexpr int64_t kBlock = 64;

Extents matrices(Extents batch, int64_t rows, int64_t cols) {
  batch.insert(batch.end(), {rows, cols});
  return batch;
}

View batched(const View& x, const Extents& batch) {
  return x.broadcast_to(matrices(batch, x.dims[x.rank() - 2], x.dims.back()));
}

std::vector<bool> last_axis(const View& x) {
  std::vector<bool> axes(x.rank());
  axes.back() = true;
  return axes;
}

}  // namespace

AttentionKernels::AttentionKernels(ComputeContext& context, const Extents& batch, const View& q,
                                   const View& k, const View& v, const View& mask, bool causal,
                                   double scale)
    : context_(context),
      row_axis_(static_cast<int>(batch.size())),
      q_(batched(q, batch)),
      k_(batched(k, batch)),
      v_(batched(v, batch)),
      causal_(causal),
      scale_(scale),
      queries_(q_.dims[row_axis_]),
      keys_(k_.dims[row_axis_]),
      mask_(mask.broadcast_to(matrices(batch, queries_, keys_))) {}

View AttentionKernels::with_heads_adjacent(const View& flat, int64_t first, const Extents& dims) {
  const View part = flat.slice(0, first, element_count(dims));
  const int rank = static_cast<int>(dims.size());
  if (rank < 4) return *part.reshape(dims);
  Extents stored = dims;
  std::swap(stored[rank - 3], stored[rank - 2]);
  return part.reshape(stored)->move_axis(rank - 3, rank - 2);
}

std::vector<AttentionKernels::Span> AttentionKernels::blocks_of(int64_t length) {
  std::vector<Span> blocks;
  for (int64_t first = 0; first < length; first += kBlock) {
    blocks.push_back({first, std::min(kBlock, length - first)});
  }
  return blocks;
}

Expr AttentionKernels::masked(const Expr& value, double hidden, Span queries, Span keys,
                              bool by_key) const {
  const auto oriented = [&](const View& x) { return by_key ? flipped(x) : x; };
  const View given = rows(mask_, queries).slice(row_axis_ + 1, keys.first, keys.count);
  View sees = oriented(given);
  const int64_t lead = queries.first - keys.first + keys_ - queries_;
  if (causal_ && keys.count - 1 > lead) {
    const auto positions = [&](const Extents& line) {
      const View all = context_.iota(element_count(line), DType::i64);
      return Expr(oriented(all.reshape(line)->broadcast_to(given.dims)));
    };
    // A map of its own, so that heads with the same mask share it.
    sees = context_.map(sees.dims, Expr(sees) && positions({1, keys.count}) <=
                                                     positions({queries.count, 1}) + lead);
  }
  return where(sees, value, hidden);
}

AttentionKernels::Softmax AttentionKernels::softmax_of(Span queries) const {
  const int64_t last_seen = queries.first + queries.count + keys_ - queries_;
  const Span keys{0, causal_ ? std::max<int64_t>(last_seen, 0) : keys_};
  const View products = context_.matmul(rows(q_, queries), flipped(rows(k_, keys)));
  const Extents& dims = products.dims;
  const View scores =
      context_.map(dims, masked(Expr(products) * scale_, -INFINITY, queries, keys, false));
  // A row that sees nothing gets a finite maximum, so that its weights are 0 and not NaN.
  const View highest = context_.reduce(Reducer::max, dims, scores, last_axis(scores));
  const View max = context_.map(highest.dims, where(Expr(highest) == -INFINITY, 0, highest));
  const View weights = context_.map(dims, exp(Expr(scores) - max));
  const Expr total = context_.reduce(Reducer::sum, dims, weights, last_axis(scores));
  return {weights, max, context_.map(max.dims, where(total == 0, 0, 1 / total))};
}

View AttentionKernels::output() const {
  const Extents& dims = context_.output_dims();
  View whole = with_heads_adjacent(context_.allocate({element_count(dims)}, q_.dtype), 0, dims);
  for (const Span queries : blocks_of(queries_)) {
    const Softmax softmax = softmax_of(queries);
    const View mixed = context_.matmul(softmax.weights, rows(v_, {0, softmax.weights.dims.back()}));
    context_.store(rows(whole, queries), Expr(mixed) * softmax.inverse_total, Write::replace);
  }
  return whole;
}

// The weights are made again, by blocks of keys. Of the forward kernels, which are issued here too
// and merge with the output's, only two numbers for each query stay alive.
void AttentionKernels::gradients(const View& output, const View& gradient,
                                 const std::array<View, 3>& into) const {
  const auto& [at_q, at_k, at_v] = into;
  Extents column = q_.dims;
  column.back() = 1;
  const View max = context_.allocate(column, q_.dtype);
  const View inverse_total = context_.allocate(column, q_.dtype);
  for (const Span queries : blocks_of(queries_)) {
    const Softmax softmax = softmax_of(queries);
    context_.store(rows(max, queries), softmax.max, Write::replace);
    context_.store(rows(inverse_total, queries), softmax.inverse_total, Write::replace);
  }
  const View scaled = context_.map(gradient.dims, Expr(gradient) * inverse_total);
  const View along_output =
      context_.reduce(Reducer::sum, output.dims, Expr(scaled) * output, last_axis(output));

  const int64_t blind = causal_ || keys_ == 0 ? std::max<int64_t>(queries_ - keys_, 0) : 0;
  context_.store(rows(at_q, {0, blind}), 0, Write::replace);
  for (const Span keys : blocks_of(keys_)) {
    const int64_t first = causal_ ? std::max<int64_t>(keys.first + queries_ - keys_, 0) : 0;
    const Span queries{first, queries_ - first};
    const auto per_query = [&](const View& x) { return flipped(rows(x, queries)); };
    const View products = context_.matmul(rows(k_, keys), per_query(q_));
    const Extents& dims = products.dims;
    const Expr exponent = Expr(products) * scale_ - per_query(max);
    const View weights = context_.map(dims, masked(exp(exponent), 0, queries, keys, true));
    const Expr at_weights = context_.matmul(rows(v_, keys), per_query(scaled));
    const View at_products =
        context_.map(dims, (at_weights - per_query(along_output)) * scale_ * weights);
    context_.store(rows(at_v, keys), context_.matmul(weights, rows(scaled, queries)),
                   Write::replace);
    context_.store(rows(at_k, keys), context_.matmul(at_products, rows(q_, queries)),
                   Write::replace);
    context_.store(rows(at_q, queries), context_.matmul(flipped(at_products), rows(k_, keys)),
                   keys.first == 0 ? Write::replace : Write::add);
  }
}

}  // namespace weft::detail
