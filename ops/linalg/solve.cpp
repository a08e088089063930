// The ops that rest on triangular factors. Those of one matrix ask for the same factorisation,
// which is then computed once for a value and all its derivatives.
#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/diagonal_view.h>
#include <weft/ops/detail/matrix_shapes.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/diagonal.h>
#include <weft/ops/linalg.h>
#include <weft/ops/linalg/factorisations.h>
#include <weft/ops/linalg/matrices.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

namespace weft::linalg {

using namespace detail;

namespace {

struct LuViews {
  LuViews(ComputeContext& context, const View& a) {
    const int64_t n = a.dims.back();
    const ViewType matrix{{n, n}, DType::f64};
    const ViewType column{{n, 1}, DType::i64};
    const std::vector<View> all = factorise(context, factorisations().lu, a,
                                            {matrix, matrix, column, column, {{}, DType::f64}});
    std::tie(lower, upper, order, inverse_order, sign) =
        std::tie(all[0], all[1], all[2], all[3], all[4]);
  }

  View lower;
  View upper;
  View order;
  View inverse_order;
  View sign;
};

/// Which matrix of its first input a Solve takes.
enum class System : uint8_t { whole, transposed, lower, upper };

class Solve final : public Op {
 public:
  explicit Solve(System system) : system_(system) {}

  std::string name() const override { return is_triangular() ? "SolveTriangular" : "Solve"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape& a = context.shape(0);
    const Shape& b = context.shape(1);
    if (!a.has_rank() || !b.has_rank()) return {Shape::unknown_rank(), DType::f64};
    const std::optional<Dim> rows = unify(a[-1], b[-2]);
    if (!rows) fail("the matrix {} needs a right side of {} rows, not {}", a, a[-1], b[-2]);
    const std::optional<Shape> batch = broadcast_shapes(batch_of(a), batch_of(b));
    if (!batch) fail("the batches of {} and {} do not broadcast", a, b);
    return {with_axes_replaced(*batch, batch->rank(), batch->rank(), {*rows, b[-1]}), DType::f64};
  }

  View compute(ComputeContext& context) const override {
    const View& a = context.input(0);
    const View b = context.input(1).broadcast_to(context.output_dims());
    if (is_triangular()) {
      const View x = substituted(context, a, b, system_ == System::lower);
      return with_pivots_checked(context, x, a, "singular");
    }
    const LuViews lu(context, a);
    const auto in_order = [&](const View& order, const View& rows) {
      return context.gather(rows, order.broadcast_to(rows.dims), rows.rank() - 2);
    };
    View x;
    if (system_ == System::whole) {
      x = substituted(context, lu.lower, in_order(lu.order, b), true);
      x = substituted(context, lu.upper, x, false);
    } else {
      x = substituted(context, transposed(lu.upper), b, true);
      x = in_order(lu.inverse_order, substituted(context, transposed(lu.lower), x, false));
    }
    return with_pivots_checked(context, x, lu.upper, "singular");
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node& a = context.input(0);
    const Node at_b = solve_transposed(a, context.grad());
    const Node at_a = -matmul(at_b, transposed(context.output()));
    return {sum_like(part_that_is_read(at_a), a), sum_like(at_b, context.input(1))};
  }

  static Node of(System system, const Node& a, const Node& b) {
    return make_node(std::make_shared<Solve>(system), {a, b});
  }

 private:
  bool is_triangular() const { return system_ == System::lower || system_ == System::upper; }

  Node solve_transposed(const Node& a, const Node& b) const {
    if (system_ == System::lower) return of(System::upper, transposed(a), b);
    if (system_ == System::upper) return of(System::lower, transposed(a), b);
    return of(system_ == System::whole ? System::transposed : System::whole, a, b);
  }

  Node part_that_is_read(const Node& a) const {
    if (system_ == System::lower) return tril(a);
    if (system_ == System::upper) return triu(a);
    return system_ == System::whole ? a : transposed(a);
  }

  static View substituted(ComputeContext& context, const View& triangle, const View& b,
                          bool is_lower) {
    Extents dims = b.dims;
    const int64_t columns = std::exchange(dims.back(), triangle.dims.back());
    const int64_t n = dims.back();
    const HostRoutine routine{factorisations().solve_triangular,
                              {n, columns, is_lower ? 1 : 0},
                              b.rank() - 2,
                              static_cast<double>(n * n) * static_cast<double>(columns),
                              ceil_div(columns, Factorisations::kColumnsPerPiece)};
    return OpContext::of(context).routine(routine, {triangle.broadcast_to(dims), b},
                                          {{b.dims, DType::f64}})[0];
  }

  System system_;
};

Node solved(System system, const Node& a, const Node& b) {
  require_same_dtype(a.dtype(), b.dtype());
  const Node matrices = as_f64_squares(a);
  const Node columns = reshape_by({cast(b, DType::f64)}, [](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    if (shape.has_rank() && shape.rank() == 0) fail("the right side is a scalar");
    return shape.has_rank() && shape.rank() == 1 ? Shape{shape[0], 1} : shape;
  });
  const auto as_given = [](const ShapeContext& context) {
    const Shape& x = context.shape(0);
    const Shape& given = context.shape(1);
    if (!given.has_rank()) return given;
    return given.rank() == 1 ? per_matrix(x, {rows_of(x)}) : x;
  };
  const Node x = Solve::of(system, matrices, columns);
  return cast(reshape_by({x, {b, Use::shape_only}}, as_given), a.dtype());
}

class Slogdet final : public BundleOp {
 public:
  std::string name() const override { return "Slogdet"; }
  size_t result_count() const override { return 2; }

  TensorType infer_result(size_t /*index*/, const ShapeContext& context) const override {
    return {per_matrix(context.shape(0), {}), DType::f64};
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    const LuViews lu(context, context.input(0));
    const View pivots = diagonal_of(lu.upper);
    std::vector<bool> last_axis(pivots.rank());
    last_axis.back() = true;
    const auto over_pivots = [&](Reducer reducer, const Expr& term) {
      return *context.reduce(reducer, pivots.dims, term, last_axis).reshape(lu.sign.dims);
    };
    const View signs = over_pivots(Reducer::prod, Expr::apply(ScalarFn::sign, {pivots}));
    const Expr sign = Expr(signs) * lu.sign;
    return {context.map(signs.dims, where(sign == 0, 0, sign)),
            over_pivots(Reducer::sum, log(abs(Expr(pivots))))};
  }

  std::vector<Node> gradient_of_results(const Node& bundle,
                                        const BundleGradient& gradient) const override {
    if (!gradient.arrived[1].has_value()) return {Node()};
    return {expand_dims(gradient.arrived[1], {-2, -1}) * transposed(inv(bundle.inputs()[0]))};
  }
};

}  // namespace

Node solve(const Operand& a, const Node& b) {
  return call("solve", a.location, [&] { return solved(System::whole, a, b); });
}

Node solve_triangular(const Operand& a, const Node& b, const TriangularOptions& options) {
  return call("solve_triangular", a.location,
              [&] { return solved(options.lower ? System::lower : System::upper, a, b); });
}

Node inv(const Operand& a) {
  return call("inv", a.location, [&] {
    const Node matrices = as_f64_squares(a);
    return cast(Solve::of(System::whole, matrices, eye(dim(matrices, -1), DType::f64)), a.dtype());
  });
}

SlogdetResult slogdet(const Operand& a) {
  return call("slogdet", a.location, [&] {
    const std::vector<Node> both = make_bundle(std::make_shared<Slogdet>(), {as_f64_squares(a)});
    return SlogdetResult{cast(both[0], a.dtype()), cast(both[1], a.dtype())};
  });
}

}  // namespace weft::linalg
