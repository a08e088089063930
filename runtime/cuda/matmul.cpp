// Products on cuBLAS. An operand that is no strided batch of matrices, such as the windows of a
// convolution, is copied into scratch first, in pieces of a bounded size.
#include <weft/graph/format.h>
#include <weft/graph/product_dims.h>
#include <weft/runtime/cuda/program.h>

#include <algorithm>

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
};

// The two halves along the first axis of `a`, or else of `b`, that is longer than 1.
std::array<Product, 2> halves_of(const Product& whole, bool splits_a) {
  const Extents& dims = (splits_a ? whole.a : whole.b).dims;
  const auto axis =
      static_cast<int>(std::ranges::find_if(dims, [](int64_t n) { return n > 1; }) - dims.begin());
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

// It recurses only as deep as an operand can be halved.
void multiply(const Product& product, const View& workspace, Program& program) {
  const View c =
      *product.c.reshape({product.c.size() / (product.c.dims.end()[-2] * product.c.dims.back()),
                          product.c.dims.end()[-2], product.c.dims.back()});
  const int64_t depth = product.a.size() / (c.dims[0] * c.dims[1]);
  const Extents a_dims{c.dims[0], c.dims[1], depth};
  const Extents b_dims{c.dims[0], depth, c.dims[2]};
  const auto to_copy = [](const View& view, const Extents& dims) {
    return as_blas(view.reshape(dims)) ? 0 : view.size() * size_of(view.dtype);
  };
  const int64_t a_bytes = to_copy(product.a, a_dims);
  const int64_t b_bytes = to_copy(product.b, b_dims);
  if (a_bytes + b_bytes > program.limits.packed_bytes) {
    for (const Product& half : halves_of(product, a_bytes >= b_bytes))
      multiply(half, workspace, program);
    return;
  }

  const int64_t scratch_before = program.scratch_in_use;
  const auto matrices = [&](const View& view, const Extents& dims, int64_t bytes) {
    if (bytes == 0) return *view.reshape(dims);
    const View copy = program.temporary(view.dims, view.dtype);
    emit_map(copy_kernel(view, copy, {}).after, program);
    return *copy.reshape(dims);
  };
  const View a = matrices(product.a, a_dims, a_bytes);
  const View b = matrices(product.b, b_dims, b_bytes);
  // Row-major C = A B is column-major C' = B' A'.
  const GemmCall call{a.dtype,     c.dims[2],   c.dims[1],   depth,        c.dims[0],
                      *as_blas(b), *as_blas(a), *as_blas(c), product.adds, {}};
  program.add([=, &driver = program.driver](const Addresses& at) {
    GemmCall placed = call;
    placed.a.data = at.of(b);
    placed.b.data = at.of(a);
    placed.c.data = at.of(c);
    placed.workspace = at.span(workspace);
    driver.gemm(placed);
  });
  program.scratch_in_use = scratch_before;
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
  const std::optional<View> stored = plain_store(kernel.after);
  const bool is_plain = stored && stored->is_contiguous() && program.is_disposable(*stored);
  const View result =
      is_plain ? *stored->reshape(dims) : program.temporary(dims, accumulator_dtype(a.dtype));
  if (is_float(a.dtype)) {
    multiply({a, b, result}, program.temporary({program.driver.gemm_workspace_bytes()}, DType::u8),
             program);
  } else {
    multiply_integers({a, b, result}, program);
  }
  if (!is_plain) emit_map(std::move(kernel.after), program, result);
}

void emit(const Pack& /*core*/, Kernel& /*kernel*/, Program& /*program*/) {
  fail("the CUDA back end takes no packed factors");
}

void emit(const LibraryCall& /*core*/, Kernel& /*kernel*/, Program& /*program*/) {
  fail("the CUDA back end takes no library calls");
}

}  // namespace weft::detail::cuda
