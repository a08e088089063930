#include <weft/runtime/lower/products.h>

namespace weft::detail {
namespace {

// With a single row, column or term no element is used often enough to pay for packing. The other
// kernels read each once, and a single term is a map that fuses. But for a row against a large
// weight with contiguous columns, back ends have products that stream it.
bool is_thin(const Matmul& core, const View& a, const View& b) {
  if (a.rank() != b.rank() || core.depth_axes != 1) return false;
  const int64_t rows = a.dims[a.rank() - 2];
  const int64_t depth = a.dims.back();
  const int64_t cols = b.dims.back();
  constexpr int64_t kLargeWeight = 1 << 16;
  const bool streams = b.rank() == 2 && b.strides[0] == 1 && std::min(depth, cols) >= 128 &&
                       b.size() >= kLargeWeight && is_float(b.dtype) && b.dtype != DType::f16;
  return (rows == 1 && !streams) || depth == 1 || cols == 1;
}

// A sum along the depth of (batch..., rows, depth, cols).
View sum_of_products(Recorder& recorder, const View& a, const View& b, const ViewType& result) {
  const int row_axis = a.rank() - 2;
  const int depth_axis = a.rank() - 1;
  Extents terms = a.dims;
  terms.push_back(b.dims.back());
  const auto without = [&](int axis) {
    Extents dims = terms;
    dims[axis] = 1;
    return dims;
  };
  const Expr left = Expr(*a.reshape(without(depth_axis + 1))).cast(result.dtype);
  const Expr right = Expr(*b.reshape(without(row_axis))).cast(result.dtype);
  Reduce sum{Reducer::sum, std::vector<bool>(terms.size())};
  sum.axes[depth_axis] = true;
  const View sums = recorder.reduce(sum, terms, left * right, {without(depth_axis), result.dtype});
  return *sums.reshape(result.dims);
}

}  // namespace

View record_product(Recorder& recorder, const Matmul& core, const View& a, const View& b,
                    const ViewType& result) {
  if (a.size() == 0) return recorder.map(result.dims, Expr(0, result.dtype));
  const bool is_one_row = b.rank() == 2 && a.size() == a.dims.back();
  if (is_one_row && a.rank() > 2)
    return record_product(recorder, core, *a.reshape({1, a.size()}), b, result);
  if (is_thin(core, a, b)) return sum_of_products(recorder, a, b, result);
  Issuer& issuer = recorder.issuer();
  const auto widened = [&](const View& factor) {
    return issuer.in_memory(recorder.map(factor.dims, Expr(factor).cast(result.dtype)));
  };
  return issuer.issue({.core = core,
                       .operands = {widened(a), widened(b)},
                       .after = core_stage(result.dims, result.dtype)},
                      result);
}

}  // namespace weft::detail
