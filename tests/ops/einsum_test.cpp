// Values and derivatives are in the op table, and `./dev oracle` draws random equations.
#include <weft/ops/einsum.h>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Einsum, EachPlanContractsInAnOrderThatSuitsItsShapes) {
  const Shape matrix{Dim::dynamic(), Dim::dynamic()};
  const Nodes x{placeholder("a", matrix), placeholder("b", matrix), placeholder("c", matrix)};
  const Function f = Executor().compile(x, {einsum("ij,jk,kl->il", x)});
  constexpr int64_t kLong = 1000;
  const Tensor tall = Tensor::full({kLong, 2}, 1);
  const Tensor wide = Tensor::full({2, kLong}, 1);
  // In the wrong order, either chain would hold a square of the long side.
  for (const Tensors& chain : {Tensors{tall, wide, tall}, Tensors{wide, tall, wide}}) {
    EXPECT_TRUE(is_near(f(chain)[0], Tensor::full(chain[0].shape(), 2 * kLong)));
    EXPECT_LT(f.stats().arena_bytes, kLong * kLong);
  }
}

TEST(Einsum, AMatrixProductIsOneKernel) {
  const Nodes x{given(counting({2, 3, 4})), given(counting({2, 5, 4}))};
  for (const char* equation : {"bqd,bkd->bqk", "bqd,bkd->bkq"}) {
    const Function f = Executor().compile({}, {einsum(equation, x)});
    f();
    EXPECT_EQ(f.stats().kernels, 1) << equation;
  }
}

// The gradients of the sum of a chain of 2 by 2 matrices, "ab,bc,...".
Function gradients_of_chain(int count) {
  const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string equation;
  Nodes operands;
  for (int index = 0; index < count; ++index) {
    equation += (index > 0 ? "," : "") + letters.substr(index, 2);
    operands.push_back(given(Tensor::full({2, 2}, 0.5)));
  }
  return Executor().compile({}, gradients(einsum(equation + "->", operands), operands));
}

TEST(Einsum, TheGradientsOfManyOperandsShareTheirProducts) {
  const Function f = gradients_of_chain(50);
  for (const Tensor& gradient : f()) EXPECT_TRUE(is_near(gradient, Tensor::full({2, 2}, 1)));
  EXPECT_LE(f.stats().kernels, 4 * 50);
}

TEST(Einsum, ManyOperandsMayBroadcastRepeatLabelsAndBeDynamic) {
  const std::vector<Shape> shapes{{2, 3, 4}, {4, 4}, {1, 2}, {3, 1, 2, 5}, {}, {4, 3}, {3}};
  Nodes x;
  Nodes blurred;
  Tensors feeds;
  for (const Shape& shape : shapes) {
    const Tensor value = random_tensor(shape, x.size(), DType::f64);
    x.push_back(given(value));
    blurred.push_back(placeholder("x" + std::to_string(x.size()),
                                  std::vector(shape.rank(), Dim::dynamic()), DType::f64));
    feeds.push_back(value);
  }
  const auto slopes = [](const Nodes& operands) {
    const Node y = einsum("...ij,jj,jk,...kl,,ji,i->k...i", operands);
    Nodes first = gradients(reduce_sum(sin(y)), operands);
    first.push_back(derivative(square(first[0]), operands[3]));
    return first;
  };
  // With so many dynamic lengths, each gradient is an einsum of all the other operands.
  const Tensors expected = Executor().compile(blurred, slopes(blurred))(feeds);
  const Tensors actual = Executor().compile({}, slopes(x))();
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(is_near(actual[i], expected[i], 1e-12));
}

TEST(Einsum, TakesHundredsOfOperandsWithLabelsOfTheirOwn) {
  std::string equation;
  Nodes operands;
  for (int subset = 1; subset < 300; ++subset) {
    if (subset > 1) equation += ',';
    Extents dims;
    for (int bit = 0; bit < 9; ++bit) {
      if ((subset >> bit & 1) == 0) continue;
      equation += static_cast<char>('a' + bit);
      dims.push_back(2);
    }
    operands.push_back(given(Tensor::full(dims, subset % 2 == 0 ? 0.5 : 2)));
  }
  EXPECT_EQ(evaluate(einsum(equation + "->", operands)).item<double>(), 2 * 512);
}

TEST(Einsum, ShapesAreAsTightAsTheOperandsAllow) {
  const Node batch = placeholder("batch", {Dim::dynamic(2, 8), 3});
  const Node any = placeholder("any", Shape::unknown_rank());
  EXPECT_EQ(einsum("bi,bj", {batch, batch}).shape(), (Shape{3, 3}));
  EXPECT_EQ(einsum("bi,ij->bj", {batch, any}).shape(), (Shape{Dim::dynamic(2, 8), Dim::dynamic()}));
  EXPECT_EQ(einsum("...i,...i", {batch, any}).shape(), Shape::unknown_rank());
  EXPECT_ERROR(evaluate(einsum("ij", {any}), {{any, counting({2})}}), "do not fit operand 0");
}

TEST(Einsum, BadEquationsAreErrors) {
  const Node x = given(counting({2, 3}));
  EXPECT_ERROR(einsum("ij,jk", {x}), "einsum: 'ij,jk' has subscripts for 2 operands, but 1 were");
  EXPECT_ERROR(einsum("", {}), "but 0 were given");
  for (const char* equation : {"i1", "i..j", "...i...", "ij-i", "ij->i->j", "ij->i,j"}) {
    EXPECT_ERROR(einsum(equation, {x}), "may hold only the letters");
  }
  EXPECT_ERROR(einsum("ij->ii", {x}), "the label 'i' is repeated in the output");
  EXPECT_ERROR(einsum("ij->k", {x}),
               "the label 'k' is in the output of 'ij->k', but in no operand");
  EXPECT_ERROR(einsum("i...jk", {x}), "'i...jk' do not fit operand 0, which has the shape (2, 3)");
  EXPECT_ERROR(einsum("ii", {x}), "on axes of different lengths, at einsum_test.cpp:");
  EXPECT_ERROR(einsum("ij,jk", {x, x}), "'j' has the length 2 in operand 1, of the shape (2, 3)");
  EXPECT_ERROR(einsum("...i,i...", {x, x}), "an axis of '...' has the length 3");
  EXPECT_ERROR(einsum("...i->i", {x}), "'...' stands for 1 axes, so the output 'i' needs it too");
  EXPECT_ERROR(einsum("ij,ij", {x, cast(x, DType::f64)}), "cast");
  EXPECT_ERROR(einsum("ij", {x > 0}), "boolean");
}

}  // namespace
}  // namespace weft
