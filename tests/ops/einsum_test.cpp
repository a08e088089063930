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
