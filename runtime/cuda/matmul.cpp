// Products on cuBLAS. An operand that is no strided batch of matrices, such as the windows of a
// convolution, is copied into scratch first, in pieces of a bounded size.
#include <weft/graph/format.h>
#include <weft/graph/product_dims.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/cuda/gemm_epilogue.h>
#include <weft/runtime/cuda/program.h>

#include <algorithm>
#include <numeric>

namespace weft::detail::cuda {
namespace {

// A view of (batches, rows, cols) as cuBLAS's column-major matrix of its transpose.
std::optional<BlasMatrix> as_blas(const std::optional<View>& view) {
  if (!view || view->strides[0] < 0) return std::nullopt;
  for (const int inner : {2, 1}) {
    const int outer = 3 - inner;
    const int64_t leading = view->dims[outer] == 1 ? view->dims[inner] : view->strides[outer];
    if ((view->dims[inner] == 1 || view->strides[inner] == 1) && leading >= view->dims[inner]) {
      return BlasMatrix{nullptr, inner == 1, leading, view->strides[0]};
    }
  }
  return std::nullopt;
}

// `c` is (batch..., rows, cols), and `a` may have several axes of rows.
struct Product {
  View a;
  View b;
  View c;
  bool adds = false;

  int batch_axes() const { return c.rank() - 2; }
  int first_depth_axis_of_a() const { return a.rank() - (b.rank() - batch_axes() - 1); }

  // Each as (batches, rows, cols).
  Extents c_dims() const {
    const int64_t rows = c.dims.end()[-2];
    return {c.size() / (rows * c.dims.back()), rows, c.dims.back()};
  }
  int64_t depth() const { return a.size() / (c.size() / c.dims.back()); }
  Extents a_dims() const { return {c_dims()[0], c_dims()[1], depth()}; }
  Extents b_dims() const { return {c_dims()[0], depth(), c_dims()[2]}; }
};

int64_t bytes_to_copy(const View& view, const Extents& dims) {
  return as_blas(view.reshape(dims)) ? 0 : view.size() * size_of(view.dtype);
}

// The first axis of `a`, or else of `b`, that is longer than 1. But a depth that is longer than the
// rows is cut first, as the batch of a convolution's weight gradient is. Otherwise each piece would
// read all of the other operand, for a very thin result.
int axis_to_halve(const Product& whole, bool splits_a) {
  const Extents& dims = (splits_a ? whole.a : whole.b).dims;
  const bool cuts_depth = splits_a && whole.c_dims()[0] == 1 && whole.depth() > whole.c_dims()[1];
  const auto first = dims.begin() + (cuts_depth ? whole.first_depth_axis_of_a() : 0);
  return static_cast<int>(std::find_if(first, dims.end(), [](int64_t n) { return n > 1; }) -
                          dims.begin());
}

std::array<Product, 2> halves_of(const Product& whole, bool splits_a) {
  const Extents& dims = (splits_a ? whole.a : whole.b).dims;
  const int axis = axis_to_halve(whole, splits_a);
  const int rows_axis = whole.batch_axes();
  const int depth_shift = whole.first_depth_axis_of_a() - rows_axis;
  std::array<Product, 2> halves{whole, whole};
  for (int half = 0; half < 2; ++half) {
    const int64_t first = half * (dims[axis] / 2);
    const int64_t count = half == 0 ? dims[axis] / 2 : dims[axis] - first;
    const auto cut = [&](View& view, int along) {
      const int64_t unit = view.dims[along] / dims[axis];
      view = view.slice(along, first * unit, count * unit);
    };
    auto& [a, b, c, adds] = halves[half];
    if (axis < rows_axis) {
      for (View* view : {&a, &b, &c}) cut(*view, axis);
    } else if (splits_a && axis < rows_axis + depth_shift) {
      cut(a, axis);
      cut(c, rows_axis);
    } else if (!splits_a && axis == b.rank() - 1) {
      cut(b, axis);
      cut(c, rows_axis + 1);
    } else {
      cut(a, splits_a ? axis : axis + depth_shift);
      cut(b, splits_a ? axis - depth_shift : axis);
      adds = adds || half == 1;
    }
  }
  return halves;
}

// The view as a batch of matrices, whose columns begin at the axis `first_col`. A copy is stored
// transposed if the view's neighbours in memory are rows.
View as_matrices(const View& view, const Extents& dims, int batch_axes, int first_col,
                 Program& program) {
  if (bytes_to_copy(view, dims) == 0) return *view.reshape(dims);
  const int innermost = memory_order(view).back();
  std::vector<int> order(view.rank());
  std::iota(order.begin(), order.end(), 0);
  if (innermost >= batch_axes && innermost < first_col)
    std::rotate(order.begin() + batch_axes, order.begin() + first_col, order.end());
  const View from = view.transpose(order);
  const View copy = program.temporary(from.dims, view.dtype);
  emit_map(copy_kernel(from, copy, {}).after, program);
  return *copy.transpose(inverse_of(order)).reshape(dims);
}

// Of operands that cuBLAS can read. Row-major C = A B is column-major C' = B' A'.
GemmCall gemm_of(const Product& matrices) {
  const auto& [a, b, c, adds] = matrices;
  return {a.dtype,     c.dims[2],   c.dims[1], a.dims[2], c.dims[0], *as_blas(b),
          *as_blas(a), *as_blas(c), adds,      {},        c.dtype};
}

void add_gemm(const GemmCall& call, const Product& matrices, const std::optional<View>& bias,
              Program& program) {
  const View workspace = program.temporary({program.driver.gemm_workspace_bytes()}, DType::u8);
  Effort effort{0, 2 * call.batches * call.m * call.n * call.k, call.dtype};
  for (const View& view : {matrices.a, matrices.b, matrices.c})
    effort.bytes += bytes_behind(view, program.buffers);
  const auto queue = [=, &driver = program.driver](const Addresses& at) {
    GemmCall placed = call;
    placed.a.data = at.of(matrices.b);
    placed.b.data = at.of(matrices.a);
    placed.c.data = at.of(matrices.c);
    placed.bias = bias ? at.of(*bias) : nullptr;
    placed.workspace = at.span(workspace);
    driver.gemm(placed);
  };
  program.add(queue, effort);
}

Product as_matrices(const Product& product, Program& program) {
  const int batch_axes = product.batch_axes();
  return {as_matrices(product.a, product.a_dims(), batch_axes, product.first_depth_axis_of_a(),
                      program),
          as_matrices(product.b, product.b_dims(), batch_axes, product.b.rank() - 1, program),
          *product.c.reshape(product.c_dims()), product.adds};
}

// It recurses only as deep as an operand can be halved.
void multiply(const Product& product, Program& program) {
  const int64_t a_bytes = bytes_to_copy(product.a, product.a_dims());
  const int64_t b_bytes = bytes_to_copy(product.b, product.b_dims());
  if (a_bytes + b_bytes > program.limits.packed_bytes) {
    for (const Product& half : halves_of(product, a_bytes >= b_bytes)) multiply(half, program);
    return;
  }
  const int64_t scratch_before = program.scratch_in_use;
  const Product matrices = as_matrices(product, program);
  add_gemm(gemm_of(matrices), matrices, {}, program);
  program.scratch_in_use = scratch_before;
}

// Whether one call could do the kernel's whole stage, and so has.
bool multiply_with_epilogue(const Kernel& kernel, const Extents& dims, Program& program) {
  const GemmEpilogue epilogue = epilogue_of(kernel, program.buffers);
  const auto& [result, value, request] = kernel.after.stores[0];
  if (kernel.after.stores.size() > 1 || value != epilogue.value || request != Write::replace ||
      !result.is_contiguous() || !program.is_disposable(result)) {
    return false;
  }
  const Product product{kernel.operands[0], kernel.operands[1], *result.reshape(dims)};
  if (bytes_to_copy(product.a, product.a_dims()) + bytes_to_copy(product.b, product.b_dims()) >
      program.limits.packed_bytes) {
    return false;
  }
  const size_t steps_before = program.steps.size();
  const Product matrices = as_matrices(product, program);
  GemmCall call = gemm_of(matrices);
  call.has_bias = epilogue.bias.has_value();
  call.activation = epilogue.activation;
  const auto is_aligned = [&](const View& view) {
    return program.is_aligned(view, 16 / size_of(view.dtype));
  };
  const std::array views{matrices.a, matrices.b, matrices.c, epilogue.bias.value_or(matrices.c)};
  if (call.has_epilogue() &&
      !(std::ranges::all_of(views, is_aligned) && program.driver.takes_epilogue(call))) {
    while (program.steps.size() > steps_before) program.steps.pop_back();
    return false;
  }
  add_gemm(call, matrices, epilogue.bias, program);
  return true;
}

// cuBLAS has no i64, so this is a reduction over (batch..., rows..., depth..., cols).
void multiply_integers(const Product& product, Program& program) {
  Extents dims = product.a.dims;
  dims.push_back(1);
  const View a = *product.a.reshape(dims);
  dims.back() = product.b.dims.back();
  Extents of_b = dims;
  Extents kept = dims;
  std::vector<bool> axes(dims.size());
  for (int axis = product.batch_axes(); axis < product.a.rank(); ++axis) {
    axes[axis] = axis >= product.first_depth_axis_of_a();
    (axes[axis] ? kept : of_b)[axis] = 1;
  }
  using Kind = Instruction::Kind;
  const Reduce core{Reducer::sum, axes};
  Kernel kernel{.core = core,
                .before = {dims,
                           {a.broadcast_to(dims), product.b.reshape(of_b)->broadcast_to(dims)},
                           {{Kind::load, a.dtype},
                            {Kind::load, a.dtype, {}, {1}},
                            {Kind::apply, a.dtype, ScalarFn::multiply, {0, 1}}},
                           {},
                           2},
                .after = {kept, {}, {{Kind::core, a.dtype}}, {{*product.c.reshape(kept), 0}}}};
  emit(core, kernel, program);
}

}  // namespace

void emit(const Matmul& core, Kernel& kernel, Program& program) {
  orient_product(kernel);
  const View& a = kernel.operands[0];
  const View& b = kernel.operands[1];
  const Extents dims = product_dims(a, b, core.depth_axes);
  if (is_float(a.dtype) && multiply_with_epilogue(kernel, dims, program)) return;
  const std::optional<View> stored = plain_store(kernel.after);
  const bool is_plain = stored && stored->is_contiguous() && program.is_disposable(*stored);
  const View result =
      is_plain ? *stored->reshape(dims) : program.temporary(dims, accumulator_dtype(a.dtype));
  if (is_float(a.dtype)) {
    multiply({a, b, result}, program);
  } else {
    multiply_integers({a, b, result}, program);
  }
  if (!is_plain) emit_map(std::move(kernel.after), program, result);
}

void emit(const Pack& /*core*/, Kernel& /*kernel*/, Program& /*program*/) {
  fail("the CUDA back end takes no packed factors");
}

}  // namespace weft::detail::cuda
