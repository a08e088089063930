#include <weft/ops/detail/einsum_kernels.h>
#include <weft/ops/detail/einsum_order.h>

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

// The lengths of `labels`, each of which `a` or `b` has.
Extents label_lengths(const Labels& labels, const Factor& a, const Factor& b) {
  Extents lengths;
  for (const int label : labels) {
    const Factor& owner = a.has(label) ? a : b;
    lengths.push_back(owner.view.dims[position_of(label, owner.labels)]);
  }
  return lengths;
}

// `value` over axes with these labels and lengths, summed over those that are not needed.
Factor summed(ComputeContext& context, const Expr& value, const Labels& labels, const Extents& dims,
              const Labels& needed) {
  std::vector<bool> axes;
  for (const int label : labels) axes.push_back(!is_among(label, needed));
  const bool sums = !without(labels, needed).empty();
  return Factor::of(
      sums ? context.reduce(Reducer::sum, dims, value, axes) : context.map(dims, value), labels);
}

Expr widened(const View& view) { return Expr(view).cast(accumulator_dtype(view.dtype)); }

Factor matrix_product(ComputeContext& context, const Factor& a, const Factor& b,
                      const Labels& needed) {
  const Labels shared = only(a.labels, b.labels);
  const Labels batch = only(needed, shared);
  const Labels inner = without(shared, needed);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  const auto matrices = [&](const Factor& factor, const Labels& down, const Labels& across) {
    View view = factor.arranged(joined(joined(batch, down), across));
    // Earlier results are wider than the operands.
    if (a.view.dtype != b.view.dtype) view = context.map(view.dims, widened(view));
    Extents dims = label_lengths(batch, a, b);
    dims.push_back(element_count(label_lengths(down, a, b)));
    dims.push_back(element_count(label_lengths(across, a, b)));
    return context.reshape(view, dims);
  };
  const View left = matrices(a, rows, inner);
  const View product = context.matmul(left, matrices(b, inner, columns));
  const Labels labels = joined(joined(batch, rows), columns);
  return {*product.reshape(label_lengths(labels, a, b)), labels};
}

Factor product(ComputeContext& context, const Factor& a, const Factor& b, const Labels& needed) {
  const Labels all = joined(a.labels, b.labels);
  const Labels shared = only(a.labels, b.labels);
  // With nothing to sum, or only dot products, the matrices would be too thin to pay.
  if (without(shared, needed).empty() || shared.size() == all.size()) {
    const Labels order = shared.size() == all.size() ? all : only(needed, all);
    return summed(context, widened(a.arranged(order)) * widened(b.arranged(order)), order,
                  label_lengths(order, a, b), needed);
  }
  // The columns are contiguous in the result, so they should hold the label that is wanted last.
  const bool swaps = a.has(only(needed, without(all, shared)).back());
  return swaps ? matrix_product(context, b, a, needed) : matrix_product(context, a, b, needed);
}

}  // namespace

Factor Factor::of(const View& view, const Labels& labels) {
  Factor factor{{view.buffer, view.dtype, view.offset}, {}};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.dims[axis] == 1) continue;
    if (!factor.has(labels[axis])) {
      factor.labels.push_back(labels[axis]);
      factor.view.dims.push_back(view.dims[axis]);
      factor.view.strides.push_back(0);
    }
    factor.view.strides[position_of(labels[axis], factor.labels)] += view.strides[axis];
  }
  return factor;
}

bool Factor::has(int label) const { return is_among(label, labels); }

View Factor::arranged(const Labels& order) const {
  View result{view.buffer, view.dtype, view.offset};
  for (const int label : order) {
    result.dims.push_back(has(label) ? view.dims[position_of(label, labels)] : 1);
    result.strides.push_back(has(label) ? view.strides[position_of(label, labels)] : 0);
  }
  return result;
}

Factor contract(ComputeContext& context, std::vector<Factor> factors, const Labels& kept) {
  std::map<int, int> holders;
  LabelLengths lengths;
  for (const Factor& factor : factors) {
    for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
      ++holders[factor.labels[axis]];
      lengths[factor.labels[axis]] = static_cast<double>(factor.view.dims[axis]);
    }
  }
  // What only one factor has is summed first, so each later label is shared or needed.
  std::vector<Labels> labels;
  for (Factor& factor : factors) {
    Labels needed = factor.labels;
    std::erase_if(needed, [&](int label) { return holders[label] == 1 && !is_among(label, kept); });
    if (needed != factor.labels) {
      factor = summed(context, factor.view, factor.labels, factor.view.dims, needed);
    }
    labels.push_back(factor.labels);
  }
  for (const auto& [first, second, needed] : contraction_order(std::move(labels), lengths, kept)) {
    factors[first] = product(context, factors[first], factors[second], needed);
  }
  return factors[0];
}

}  // namespace weft::detail
