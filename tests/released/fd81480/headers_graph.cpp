// The headers of graph/. What only an op can use of them is in custom_op.cpp.
#include <weft/graph/compute_context.h>
#include <weft/graph/dot.h>
#include <weft/graph/dtype.h>
#include <weft/graph/error.h>
#include <weft/graph/expr.h>
#include <weft/graph/formatters.h>
#include <weft/graph/half.h>
#include <weft/graph/leaves.h>
#include <weft/graph/node.h>
#include <weft/graph/number.h>
#include <weft/graph/op.h>
#include <weft/graph/origin.h>
#include <weft/graph/scalar_fn.h>
#include <weft/graph/shape.h>
#include <weft/graph/shape_rules.h>
#include <weft/graph/tensor.h>
#include <weft/graph/updates.h>
#include <weft/graph/view.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/math.h>

#include <array>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <type_traits>

#include "check.h"

namespace released {
namespace {

template <class T>
bool prints_as_its_string(const T& value) {
  std::ostringstream out;
  out << value;
  return !out.str().empty() && out.str() == to_string(value) && out.str() == format_as(value);
}

void dtypes_and_numbers() {
  static_assert(dtype_of<Float16> == DType::f16 && dtype_of<BFloat16> == DType::bf16);
  static_assert(dtype_of<float> == DType::f32 && dtype_of<const double> == DType::f64);
  static_assert(dtype_of<int32_t> == DType::i32 && dtype_of<int64_t> == DType::i64);
  static_assert(dtype_of<uint8_t> == DType::u8 && dtype_of<bool> == DType::boolean);
  static_assert(is_half(DType::bf16) && !is_half(DType::f32));
  static_assert(is_float(DType::f16) && !is_float(DType::i32));
  static_assert(is_integer(DType::u8) && !is_integer(DType::boolean));
  static_assert(arithmetic_dtype(DType::f16) == DType::f32);
  static_assert(accumulator_dtype(DType::i32) == DType::i64);
  CHECK(size_of(DType::f16) == 2 && size_of(DType::i64) == 8);
  CHECK(to_string(DType::f32) == "f32" && prints_as_its_string(DType::bf16));
  CHECK(is_near(Float16(2049), 2048) && is_near(BFloat16(257), 256));
  CHECK(is_near(Float16(), 0) && is_near(BFloat16(), 0));
  CHECK(Number(2.5).as<int>() == 2 && is_near(Number(3).as<double>(), 3) &&
        Number(true).as<bool>());
  static_assert(std::is_base_of_v<std::runtime_error, Error>);
  CHECK(mentions(Error("mine").what(), "mine"));
}

void shapes() {
  const Dim some = Dim::dynamic(1, 8);
  CHECK(some.min() == 1 && some.max() == 8 && !some.is_fixed());
  CHECK(some.contains(8) && !some.contains(9));
  CHECK(Dim::dynamic().min() == 0 && Dim::dynamic(2).max() == Dim::kUnbounded);
  CHECK(Dim(3).is_fixed() && Dim(3).value() == 3);
  CHECK_THROWS(some.value());

  const Shape batch{some, 3};
  const Shape fixed(Extents{2, 3});
  CHECK(batch.has_rank() && batch.rank() == 2 && batch.dims()[0] == some && batch[-1] == 3);
  CHECK(!batch.is_fixed() && fixed.is_fixed() && fixed.extents() == Extents{2, 3});
  CHECK(batch.contains(fixed) && !fixed.contains(batch) && batch != fixed);
  CHECK(batch.element_count() == Dim::dynamic(3, 24) && Shape().rank() == 0);
  CHECK(Shape(std::vector<Dim>{some, 3}) == batch);
  CHECK(!Shape::unknown_rank().has_rank() && Shape::unknown_rank().contains(batch));
  CHECK_THROWS(Shape::unknown_rank().rank());
  static_assert(Shape::kMaxRank >= 32);
  CHECK(to_string(some) == "[1..8]" && to_string(batch) == "([1..8], 3)");
  CHECK(prints_as_its_string(some) && prints_as_its_string(batch));

  const Interval range{.min = 1, .max = 4};
  CHECK(range.contains(4) && !range.contains(0) && !range.is_fixed() && Interval{2, 2}.is_fixed());
  CHECK(some + Dim(2) == Dim::dynamic(3, 10) && some * Dim(2) == Dim::dynamic(2, 16));
  CHECK(hull(Dim(2), Dim(5)) == Dim::dynamic(2, 5));
  CHECK(unify(some, Dim(4)) == Dim(4) && !unify(some, Dim(9)) && unify(batch, fixed) == fixed);
  CHECK(broadcast_shapes(Dim(1), some) == some && !broadcast_shapes(Dim(2), Dim(3)));
  CHECK(broadcast_shapes(Shape{2, 1}, Shape{3}) == fixed);
  CHECK(normalize_axis(-1, batch) == 1 && axis_mask({-2}, batch) == std::vector{true, false});
  CHECK_THROWS(normalize_axis(2, batch));
  CHECK(with_length(batch, 0, 2) == fixed);
  CHECK(with_axes_replaced(fixed, 0, 1, {4, 5}) == Shape{4, 5, 3});
  CHECK(with_new_axes(fixed, {0, -1}) == Shape{1, 2, 3, 1});
}

void tensors() {
  Tensor a = Tensor::of<float>({2, 2}, {1, 2.5, 3, 4});
  CHECK(a.has_value() && !Tensor().has_value() && a.size() == 4 && a.size(-1) == 2);
  CHECK(a.bytes().size() == 16 && a.is_sole_owner());
  const Tensor shared = a;
  const Tensor copy = a.clone();
  a.data<float>()[0] = 9;
  CHECK(!a.is_sole_owner() && shared.bytes().data() == a.bytes().data());
  CHECK(shared.to_vector<int64_t>() == Extents{9, 2, 3, 4} && is_near(copy.data<float>()[0], 1));
  expect_values(copy.astype(DType::u8), {2, 2}, {1, 2, 3, 4}, DType::u8);
  CHECK_THROWS(a.data<double>());
  CHECK_THROWS(a.item<float>());
  CHECK_THROWS(Tensor::of<float>({3}, {1, 2}));

  expect_values(Tensor::zeros({2}), {2}, {0, 0});
  expect_values(Tensor::zeros({1}, DType::i32), {1}, {0}, DType::i32);
  CHECK(Tensor::full({}, 7.5, DType::f64).item<int>() == 7);
  CHECK(Tensor::empty({3}).dtype() == DType::f32 &&
        Tensor::empty({3}, DType::i64).bytes().size() == 24);
  std::array<int32_t, 2> memory{1, 2};
  const Tensor borrowed = Tensor::borrow({2}, memory);
  memory[1] = 5;
  expect_values(borrowed, {2}, {1, 5}, DType::i32);
  CHECK(mentions(to_string(copy), "2.5") && prints_as_its_string(copy));
}

void views() {
  const View v = View::contiguous(3, DType::f64, {2, 3});
  CHECK(v ==
        View{.buffer = 3, .dtype = DType::f64, .offset = 0, .dims = {2, 3}, .strides = {3, 1}});
  CHECK(v.rank() == 2 && v.size() == 6 && element_count(v.dims) == 6 && v.is_contiguous());
  const View turned = v.transpose({1, 0});
  CHECK(turned == View{3, DType::f64, 0, {3, 2}, {1, 3}} && !turned.is_contiguous());
  CHECK(v.move_axis(0, 1) == turned && v.broadcast_to({4, 2, 3}).strides == Extents{0, 3, 1});
  CHECK(v.slice(1, 1, 2).offset == 1 && v.slice(1, 0, 2, 2).strides == Extents{3, 2});
  CHECK(v.flip(1).offset == 2 && v.flip(1).strides[1] == -1);
  CHECK(v.reshape({6}) == View::contiguous(3, DType::f64, {6}) && !turned.reshape({6}));
}

void nodes() {
  const SourceLocation place{.file = "src/model.cpp", .line = 41};
  CHECK(to_string(place) == "model.cpp:41" && SourceLocation{"a", 2}.line == 2);
  CHECK(SourceLocation::here().line == __LINE__);
  const Origin made{.function = "f", .location = place, .backward = true};
  CHECK(Origin{made.function, made.location, made.backward}.backward);

  const Node x = placeholder("x", {2}, DType::f64, place);
  const Operand operand(x, place);
  const Node y = tanh(operand);
  CHECK(operand.is(x) && operand.location.line == 41 && x.origin().location.line == 41);
  CHECK(y.has_value() && !Node().has_value() && !y.is(x) && y.inputs().at(0).is(x));
  CHECK(y.shape() == Shape{2} && y.dtype() == DType::f64 && !y.op().name().empty());
  CHECK(mentions(y.origin().function, "tanh") && y.origin().location.line == 41 &&
        !y.origin().backward);
  CHECK(mentions(to_string(y), "model.cpp:41") && prints_as_its_string(y));
  CHECK_THROWS(Node().shape());
  CHECK(std::hash<Node>()(x) == std::hash<Node>()(operand));
  CHECK(std::equal_to<Node>()(x, operand) && !std::equal_to<Node>()(x, y));
  CHECK(std::less<Node>()(x, y) != std::less<Node>()(y, x));

  const DotOptions options{.captions = {{y, "my_caption"}}};
  CHECK(mentions(to_dot({y}), "digraph") && mentions(to_dot({y}, options), "my_caption"));

  // A user's test can call an op's methods with contexts of its own.
  const TensorType type{.shape = {2}, .dtype = DType::f64, .values = std::nullopt};
  const std::array<const TensorType*, 1> types{&type};
  const ShapeContext shapes(types);
  CHECK(shapes.input_count() == 1 && shapes.shape(0) == Shape{2} &&
        shapes.type(0).dtype == DType::f64);
  CHECK(TensorType{{}, DType::i64, std::vector<Interval>(1)}.values.has_value());
  const GradientContext context(y, x);
  CHECK(context.output().is(y) && context.grad().is(x) && context.input(0).is(x));
}

void leaves() {
  Tensor value = tensor_with({1}, {1});
  const Node snapshot = constant(value, SourceLocation::here());
  value.data<float>()[0] = 2;
  expect_values(snapshot, {1}, {1});

  const Initializer sevens = [](const Shape& shape, DType dtype, uint64_t /*seed*/) {
    return Tensor::full(shape, 7, dtype);
  };
  const Node a =
      variable("a", {1}, sevens, {.dtype = DType::f64, .trainable = false, .persistent = false},
               SourceLocation::here());
  const Node b = variable("b", value, {DType::f64, true, true}, SourceLocation::here());
  const Node sum = a + b;
  CHECK(variables(sum).size() == 2 && trainable_variables(sum).size() == 1);
  CHECK(name_of(trainable_variables(sum).at(0)) == "b" && name_of(placeholder("p", {})) == "p");

  const Update swap{.variable = a, .value = b};
  Updates updates;
  updates += {swap};
  Executor executor;
  expect_values(executor.compile({}, {sum}, updates + Updates{{b, a}})()[0], {1}, {9}, DType::f64);
  expect_values(executor.get(a), {1}, {2}, DType::f64);
  expect_values(executor.get(b), {1}, {7}, DType::f64);
  CHECK(executor.state().contains("b") && !executor.state().contains("a"));
}

}  // namespace

void run_graph() {
  dtypes_and_numbers();
  shapes();
  tensors();
  views();
  nodes();
  leaves();
}

}  // namespace released
