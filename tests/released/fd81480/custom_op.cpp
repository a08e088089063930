// Ops of a user's own, which between them use all of ComputeContext, Expr and Use.
#include <weft/weft.h>

#include <cmath>
#include <functional>
#include <memory>
#include <utility>

#include "check.h"

namespace released {
namespace {

// a * b / (1 + |a|), with broadcasting.
class Gate final : public Op {
 public:
  std::string name() const override { return "Gate"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    if (context.input_count() != 2 || !is_float(context.dtype(0))) throw Error("needs two floats");
    const std::optional<Shape> shape = broadcast_shapes(context.shape(0), context.shape(1));
    if (!shape) throw Error("the shapes do not broadcast");
    return {.shape = *shape, .dtype = context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    const Expr a = context.input(0);
    return context.map(a * context.input(1) / (1 + abs(a)));
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node& a = context.input(0);
    const Node& b = context.input(1);
    return {sum_to_shape(context.grad() * b / square(1 + abs(a)), shape_of(a)),
            sum_to_shape(context.grad() * a / (1 + abs(a)), shape_of(b))};
  }
};

// The length of each row of a matrix.
class RowLengths final : public Op {
 public:
  std::string name() const override { return "RowLengths"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {{context.shape(0)[0]}, context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    const Expr x = context.input(0);
    const View sums =
        context.reduce(Reducer::sum, context.types().shape(0).extents(), x * x, {false, true});
    return context.map(sqrt(Expr(context.reshape(sums, context.output_dims()))));
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {context.input(0) * expand_dims(context.grad() / context.output(), 1)};
  }
};

// y[i] = y[i - 1] / 2 + x[i]
class Echo final : public Op {
 public:
  std::string name() const override { return "Echo"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    const View half = context.constant(Tensor::full({1}, 0.5, context.output_dtype()));
    return context.scan(half, context.input(0), 0);
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {flip(make_node(std::make_shared<Echo>(), {flip(context.grad(), 0)}), 0)};
  }
};

// A matrix times its transpose.
class Gram final : public Op {
 public:
  std::string name() const override { return "Gram"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {with_length(context.shape(0), 1, context.shape(0)[0]), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    return context.matmul(context.input(0), context.input(0).transpose({1, 0}));
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {matmul(context.grad() + transpose(context.grad()), context.input(0))};
  }
};

View in_range(ComputeContext& context, const View& indices, int64_t length) {
  const Expr index = indices;
  return context.checked(indices, index >= 0 && index < length, "there is no entry {}");
}

// Adds input 0 at the indices of input 1 into zeros shaped like input 2.
class Spread final : public Op {
 public:
  std::string name() const override { return "Spread"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(2), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    const View indices = in_range(context, context.input(1), context.output_dims()[0]);
    View sums = context.allocate(context.output_dims(), context.output_dtype());
    context.store(sums, Expr(0, context.output_dtype()), Write::replace);
    context.scatter(sums, indices, context.input(0), 0, Write::add);
    return sums;
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {gather(context.grad(), context.input(1))};
  }
};

class Pick final : public Op {
 public:
  std::string name() const override { return "Pick"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(1), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    const View& source = context.input(0);
    return context.gather(source, in_range(context, context.input(1), source.dims[0]), 0);
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {make_node(std::make_shared<Spread>(), {context.grad(),
                                                   {context.input(1), Use::value},
                                                   {context.input(0), Use::shape_only}}),
            Node()};
  }
};

class Arctan final : public Op {
 public:
  std::string name() const override { return "Arctan"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), DType::f32};
  }
  View compute(ComputeContext& context) const override {
    const HostCallback callback = [](std::span<const Tensor> inputs, Tensor& output) {
      for (int64_t i = 0; i < output.size(); ++i) {
        output.data<float>()[i] = std::atan(inputs[0].data<float>()[i]);
      }
    };
    return context.host({context.input(0)}, context.output_dims(), DType::f32, callback);
  }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {context.grad() / (1 + square(context.input(0)))};
  }
};

// 0, 1, 4, ... for as many elements as its input says. It has no gradient.
class Squares final : public Op {
 public:
  std::string name() const override { return "Squares"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    const std::optional<std::vector<Interval>>& known = context.type(0).values;
    const bool is_known = known && known->front().is_fixed();
    return {{is_known ? Dim(known->front().min) : Dim::dynamic()}, DType::f32};
  }
  View compute(ComputeContext& context) const override {
    const Expr i = context.iota(context.output_dims()[0], DType::i64);
    return context.map(i * i);
  }
};

// Input 0, which the caller has computed as twice input 1.
class Doubled final : public Op {
 public:
  std::string name() const override { return "Doubled"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override { return context.input(0); }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {Node(), 2 * context.grad()};
  }
};

// The mean of a vector over the ranks, plus what the last rank has, plus this rank's number.
class Exchange final : public Op {
 public:
  std::string name() const override { return "Exchange"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }
  View compute(ComputeContext& context) const override {
    const Expr sum = context.collective({context.input(0)}, std::nullopt);
    const Expr last = context.collective({context.input(0)}, context.ranks() - 1);
    return context.map(sum / context.ranks() + last + context.rank());
  }
  bool is_collective() const override { return true; }
};

// An op from its kernel alone.
class Inline final : public Op {
 public:
  using Body = std::function<View(ComputeContext&)>;
  Inline(Shape shape, Body body) : shape_(std::move(shape)), body_(std::move(body)) {}
  std::string name() const override { return "Inline"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    return {shape_, DType::f32};
  }
  View compute(ComputeContext& context) const override { return body_(context); }

 private:
  Shape shape_;
  Body body_;
};

Node from_kernel(const Node& x, const Shape& shape, const Inline::Body& body) {
  return make_node(std::make_shared<Inline>(shape, body), {x});
}

void ops_with_gradients() {
  const Node x = variable("x", tensor_with({3}, {-1, 2, 3}));
  const Node m = variable("m", tensor_with({2, 2}, {3, 4, 5, 12}));
  const Node b = variable("b", tensor_with({2, 1}, {1, 12}));

  const Node gate = make_node(std::make_shared<Gate>(), {x, b}, SourceLocation::here());
  expect_values(gate, {2, 3}, {-0.5, 2. / 3, 0.75, -6, 8, 9});
  CHECK(check_gradients(gate, {x, b}, {}, {.order = 2}));
  CHECK(gate.op().name() == "Gate" && !gate.op().is_collective());
  CHECK_THROWS(make_node(std::make_shared<Gate>(), {x, m}));

  const Node lengths = make_node(std::make_shared<RowLengths>(), {m});
  expect_values(lengths, {2}, {5, 13});
  CHECK(check_gradients(lengths, {m}, {}, {.order = 2}));
  const Node rows = placeholder("rows", {Dim::dynamic(1, 4), 2});
  expect_values(evaluate(make_node(std::make_shared<RowLengths>(), {rows}),
                         {{rows, tensor_with({1, 2}, {8, 15})}}),
                {1}, {17});

  const Node echo = make_node(std::make_shared<Echo>(), {x});
  expect_values(echo, {3}, {-1, 1.5, 3.75});
  expect_values(jvp(echo, {x}, {ones_like(x)}), {3}, {1, 1.5, 1.75});
  CHECK(check_gradients(echo, {x}));

  const Node gram = make_node(std::make_shared<Gram>(), {m});
  expect_values(gram, {2, 2}, {25, 63, 63, 169});
  CHECK(check_gradients(gram, {m}));

  const Node picked =
      make_node(std::make_shared<Pick>(), {x, node_with({3}, {2, 0, 2}, DType::i32)});
  expect_values(picked, {3}, {3, -1, 3});
  expect_values(gradients(reduce_sum(picked), {x})[0], {3}, {1, 0, 2});
  CHECK(check_gradients(square(picked), {x}, {}, {.order = 2}));
  CHECK_THROWS(evaluate(make_node(std::make_shared<Pick>(), {x, node_with({1}, {3}, DType::i64)})));

  const Node angle = make_node(std::make_shared<Arctan>(), {x});
  expect_values(angle, {3}, {std::atan(-1), std::atan(2), std::atan(3)});
  CHECK(check_gradients(angle, {x}));

  const Node doubled = make_node(std::make_shared<Doubled>(), {x + x, {x, Use::gradient_only}});
  expect_values(doubled, {3}, {-2, 4, 6});
  expect_values(gradients(reduce_sum(doubled), {x})[0], {3}, {2, 2, 2});
}

void ops_without_gradients() {
  const Node count = placeholder("count", {}, DType::i64);
  const Input input(count, Use::plan_time);
  CHECK(input.node.is(count) && input.use == Use::plan_time);
  const Function squares =
      Executor().compile({count}, {make_node(std::make_shared<Squares>(), {input})});
  expect_values(squares({tensor_with({}, {4}, DType::i64)})[0], {4}, {0, 1, 4, 9});
  expect_values(squares({tensor_with({}, {2}, DType::i64)})[0], {2}, {0, 1});

  const Node x = variable("x", tensor_with({2}, {1, 2}));
  const Node exchanged = make_node(std::make_shared<Exchange>(), {x});
  expect_values(exchanged, {2}, {2, 4});
  CHECK_THROWS(gradients(reduce_sum(exchanged), {x}));

  const auto draw = [](double counter) {
    return from_kernel(node_with({2}, {7, counter}, DType::i64), {4096},
                       [](ComputeContext& c) { return c.uniform(c.input(0), 4096, DType::f32); });
  };
  const Node noise = draw(0);
  CHECK(evaluate(reduce_all(noise >= 0 && noise < 1 && noise == draw(0))).item<bool>());
  CHECK(evaluate(reduce_any(noise != draw(1))).item<bool>());
  CHECK(std::abs(evaluate(reduce_mean(noise)).item<double>() - 0.5) < 0.05);
}

void kernels() {
  const Node x = node_with({3}, {1, 2, 6});
  const auto reduced = [&](Reducer reducer) {
    return from_kernel(
        x, {1}, [=](ComputeContext& c) { return c.reduce(reducer, {3}, c.input(0), {true}); });
  };
  expect_values(reduced(Reducer::prod), {1}, {12});
  expect_values(reduced(Reducer::max), {1}, {6});
  expect_values(reduced(Reducer::min), {1}, {1});
  expect_values(reduced(Reducer::logsumexp), {1},
                {std::log(std::exp(1) + std::exp(2) + std::exp(6))});
  expect_values(reduced(Reducer::squared_deviations), {1}, {14});

  const auto two_axes = [](ComputeContext& c) {
    return c.contract(c.reshape(c.input(0), {1, 2, 2}), c.reshape(c.input(0), {2, 2, 1}), 2);
  };
  expect_values(from_kernel(node_with({4}, {1, 2, 3, 4}), {1, 1}, two_axes), {1, 1}, {30});

  const auto pieces = [](ComputeContext& c) {
    View out = c.allocate({6}, DType::f32);
    c.store(out.slice(0, 0, 3), c.input(0), Write::replace);
    c.store(out.slice(0, 3, 3), c.map({3}, -Expr(c.input(0))), Write::replace);
    c.store(out.slice(0, 0, 3, 2), Expr(10, DType::f32), Write::add);
    c.scatter(out, c.constant(tensor_with({1}, {5}, DType::i64)), c.input(0).slice(0, 1, 1), 0,
              Write::replace);
    return out;
  };
  expect_values(from_kernel(x, {6}, pieces), {6}, {11, 2, 16, -1, 8, 2});
}

// `formula` of the f32 values -1.5 and 2.
Node mapped(const std::function<Expr(const Expr&)>& formula) {
  return from_kernel(node_with({2}, {-1.5, 2}), {2},
                     [=](ComputeContext& c) { return c.map(formula(c.input(0))); });
}

void expressions() {
  expect_values(mapped([](const Expr& a) { return minimum(a, 0) - maximum(a, 1); }), {2},
                {-2.5, -2});
  expect_values(
      mapped([](const Expr& a) { return exp(a) + tanh(a) * log(a + 3); }), {2},
      {std::exp(-1.5) + std::tanh(-1.5) * std::log(1.5), std::exp(2) + std::tanh(2) * std::log(5)});
  expect_values(mapped([](const Expr& a) { return where(a == 2 || a > 5, a, 7); }), {2}, {7, 2});
  expect_values(mapped([](const Expr& a) { return a != 2 && a <= 2; }), {2}, {1, 0});
  expect_values(mapped([](const Expr& a) { return a.cast(DType::i32); }), {2}, {-1, 2});
  CHECK((Expr(1, DType::f64) + 1).dtype() == DType::f64);

  struct Case {
    ScalarFn fn;
    int arity;
    double expected;
  };
  const double a = 2.5;
  const double b = 2;
  using F = ScalarFn;
  for (const Case& row : {Case{F::negate, 1, -a},
                          {F::abs, 1, a},
                          {F::sign, 1, 1},
                          {F::floor, 1, 2},
                          {F::sqrt, 1, std::sqrt(a)},
                          {F::exp, 1, std::exp(a)},
                          {F::expm1, 1, std::expm1(a)},
                          {F::log, 1, std::log(a)},
                          {F::log1p, 1, std::log1p(a)},
                          {F::sin, 1, std::sin(a)},
                          {F::cos, 1, std::cos(a)},
                          {F::tanh, 1, std::tanh(a)},
                          {F::erf, 1, std::erf(a)},
                          {F::add, 2, a + b},
                          {F::subtract, 2, a - b},
                          {F::multiply, 2, a * b},
                          {F::divide, 2, a / b},
                          {F::remainder, 2, 0.5},
                          {F::pow, 2, a * a},
                          {F::minimum, 2, b},
                          {F::maximum, 2, a},
                          {F::chain, 2, a * b},
                          {F::absorb, 2, a * b},
                          {F::equal, 2, 0},
                          {F::not_equal, 2, 1},
                          {F::less, 2, 0},
                          {F::less_equal, 2, 0},
                          {F::select, 3, b}}) {
    const auto body = [=](ComputeContext& c) {
      const Expr x = c.input(0);
      if (row.arity == 3) return c.map(Expr::apply(row.fn, {x < 0, x, b}));
      return c.map(row.arity == 1 ? Expr::apply(row.fn, {x}) : Expr::apply(row.fn, {x, b}));
    };
    expect_values(from_kernel(node_with({1}, {a}), {1}, body), {1}, {row.expected});
  }
}

}  // namespace

void run_custom_op() {
  ops_with_gradients();
  ops_without_gradients();
  kernels();
  expressions();
}

}  // namespace released
