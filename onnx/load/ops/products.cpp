#include <weft/onnx/load/ops/common.h>
#include <weft/ops/einsum.h>

namespace weft::detail::onnx {
namespace {

Node times(const Node& x, double factor) {
  if (factor == 1) return x;
  return is_float(x.dtype()) ? x * factor : cast(as_double(x) * factor, x.dtype());
}

Node general_product(Call& c) {
  const bool flips_a = c.flag("transA") && rank_of(c[0]) > 1;
  const Node a = flips_a ? swapaxes(c[0], -1, -2) : c[0];
  const Node b = c.flag("transB") ? transpose(c[1]) : c[1];
  const double beta = c.real("beta", 1);
  const Node bias = c.optional(2);
  return in_arithmetic_dtype(a, [&](const Node& wide) {
    const Node product = times(matmul(wide, widened(b)), c.real("alpha", 1));
    return bias.has_value() && beta != 0 ? product + times(widened(bias), beta) : product;
  });
}

// Each row goes through all groups, which takes less memory than a matrix for each row.
Node grouped_product(Call& c) {
  const Node weights = c.flag("transB") ? swapaxes(c[1], -1, -2) : c[1];
  return in_arithmetic_dtype(c[0], [&](const Node& rows) {
    const Node all = swapaxes(matmul(rows, widened(weights)), 0, 1);
    return take_along_axis(c.has(3) ? all + widened(c[3]) : all, expand_dims(c[2], -1), 1);
  });
}

}  // namespace

OpEntries product_ops() {
  return {
      {"Einsum", Effect::other,
       [](Call& c) { return einsum(c.required<std::string>("equation"), c.inputs_from(0)); }},
      {"Gemm", Effect::other, general_product},
      {"GroupedMatMul", Effect::other, grouped_product},
      {"MatMul", Effect::other, [](Call& c) { return matmul(c[0], c[1]); }},
  };
}

}  // namespace weft::detail::onnx
