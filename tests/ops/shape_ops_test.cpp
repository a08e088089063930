#include "support/helpers.h"

namespace weft {
namespace {

TEST(ShapeOps, ReshapeFollowsTheLogicalOrder) {
  EXPECT_TRUE(gives(reshape(transpose(given(counting({2, 3}))), {6}), {0, 3, 1, 4, 2, 5}));
}

TEST(ShapeOps, BadReshapesAreErrors) {
  const Node x = placeholder("x", {2, 3});
  EXPECT_ERROR(reshape(x, {-1, -1}), "only one size may be -1");
  EXPECT_ERROR(reshape(x, {4, -1}), "cannot reshape (2, 3) to (4, -1)");
  EXPECT_ERROR(reshape(x, {5}), "numbers of elements differ");
  EXPECT_ERROR(reshape(x, {-2, -3}), "cannot be -2");
  EXPECT_ERROR(reshape(placeholder("empty", {0}), {-1, 0}), "could be anything");
  EXPECT_ERROR(reshape(x, Shape{Dim::dynamic(), 3}), "use dim(x, axis) or shape_of(x)");
  EXPECT_ERROR(unflatten(x, 1, {2, -1}), "axis 1 of (2, 3)");
  EXPECT_ERROR(flatten(x, 1, 0), "comes after");
  EXPECT_ERROR(squeeze(x, 0), "does not have length 1");
  EXPECT_ERROR(expand_dims(x, 3), "in [-3, 3)");
}

TEST(ShapeOps, OtherMistakesAreErrors) {
  const Node x = placeholder("x", {2, 3});
  const Node indices = placeholder("indices", {4}, DType::i64);
  EXPECT_ERROR(transpose(x, {0, 0}), "repeated");
  EXPECT_ERROR(transpose(x, {0}), "does not list every axis");
  EXPECT_ERROR(broadcast_shape(x, {3}), "(2, 3) does not broadcast to (3)");
  EXPECT_ERROR(broadcast_shape(x, {2, 3, 4}, {1}), "with add_axes {1}");
  EXPECT_ERROR(slice(x, 0, 0, 2, 0), "step cannot be 0");
  EXPECT_ERROR(pad(x, {{1, 1}}), "1 widths were given");
  EXPECT_ERROR(pad(x, {{0, 0}, {-1, 1}}), "width cannot be -1");
  EXPECT_ERROR(concat({x, transpose(x)}, 0), "(2, 3) and (3, 2)");
  EXPECT_ERROR(concat({}), "at least one");
  EXPECT_ERROR(stack({x, transpose(x)}), "shapes differ");
  EXPECT_ERROR(split(x, 2, 1), "do not divide");
  EXPECT_ERROR(split_sizes(x, {1, 1}, 1), "add up to 2");
  EXPECT_ERROR(gather(x, x), "indices must be integers");
  EXPECT_ERROR(take_along_axis(x, indices, 1), "do not fit");
  EXPECT_ERROR(scatter_add(x, indices, x), "do not broadcast to (4, 3)");
  EXPECT_ERROR(tril(flatten(x)), "needs a matrix");
  EXPECT_ERROR(tile(x, {-1}), "cannot be -1");
}

TEST(ShapeOps, BroadcastShapeAndSumToShape) {
  EXPECT_TRUE(gives(broadcast_shape(given({1, 2, 3}), {3, 3}, {1}), {1, 1, 1, 2, 2, 2, 3, 3, 3}));
  const Node x = given(counting({2, 3}));
  EXPECT_TRUE(is_near(evaluate(sum_to_shape(x, {1})), vector_of({15})));
  EXPECT_TRUE(is_near(evaluate(sum_to_shape(x, {})), tensor({}, {15})));
  EXPECT_TRUE(is_near(evaluate(sum_to_shape(x, {3})), vector_of({3, 5, 7})));
  EXPECT_TRUE(is_near(evaluate(sum_to_shape(x, {2, 1})), tensor({2, 1}, {3, 12})));
  EXPECT_ERROR(sum_to_shape(x, {2}), "(2) does not broadcast to (2, 3)");
}

TEST(ShapeOps, BoundsAreCarriedTightly) {
  const Dim batch = Dim::dynamic(2, 8);
  const Node x = placeholder("x", {batch, 4, 6});
  EXPECT_EQ(reshape(x, {dim(x, 0), -1}).shape(), (Shape{batch, 24}));
  EXPECT_EQ(reshape(x, {-1, 12}).shape(), (Shape{Dim::dynamic(4, 16), 12}));
  EXPECT_EQ(arange(dim(x, 0) * 2 + 1).shape(), Shape{Dim::dynamic(5, 17)});
  EXPECT_EQ(concat({x, x}).shape()[0], Dim::dynamic(4, 16));
  EXPECT_EQ(slice(x, 0, 1, 6, 2).shape()[0], Dim::dynamic(1, 3));
  EXPECT_EQ(slice(x, 0, -3, 4).shape()[0], Dim::dynamic(0, 3));
  EXPECT_EQ(pad(x, {{1, 2}, {}, {}}).shape()[0], Dim::dynamic(5, 11));
  EXPECT_EQ(tile(x, {3, 1, 1}).shape()[0], Dim::dynamic(6, 24));
  EXPECT_EQ(flip(placeholder("any", {Dim::dynamic(1)}), 0).shape(), Shape{Dim::dynamic(1)});
}

TEST(ShapeOps, SizesMayArriveWithTheFeeds) {
  const Node x = given(counting({6}));
  const Node shape = placeholder("shape", {Dim::dynamic()}, DType::i32);
  const Function f = Executor().compile({shape}, {reduce_sum(reshape(x, shape), 0)});
  EXPECT_TRUE(is_near(f({vector_of({2, -1}, DType::i32)})[0], vector_of({3, 5, 7})));
  EXPECT_TRUE(is_near(f({vector_of({3, 2}, DType::i32)})[0], vector_of({6, 9})));
  const Node n = placeholder("n", {}, DType::i64);
  EXPECT_TRUE(gives(derivative(slice(x, 0, n, n + 2), x), {0, 0, 0, 1, 1, 0}, 0,
                    {{n, Tensor::full({}, 3, DType::i64)}}));
}

TEST(ShapeOps, IndicesOutOfRangeAreErrors) {
  const Node x = given(counting({3}));
  EXPECT_ERROR(evaluate(gather(x, given({0, 3}, DType::i64))),
               "gather: the index 3 is outside [-3, 3)");
  EXPECT_ERROR(evaluate(scatter_add(x, given({-4}, DType::i32), given({1}))), "the index -4");
  EXPECT_ERROR(evaluate(one_hot(given({-1}, DType::i32), 3)), "the label -1 is outside [0, 3)");
  EXPECT_ERROR(evaluate(gather(given(Values{}), given({0}, DType::i64))), "outside [0, 0)");
}

TEST(ShapeOps, NoArithmeticOnSizesWrapsAround) {
  constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
  const Node x = given({1, 2, 3, 4});
  const Node fed = placeholder("size", {}, DType::i64);
  for (const int64_t huge : {kHighest, kHighest - 1, kHighest / 2 + 1, int64_t{1} << 57}) {
    const Feeds feeds{{fed, Tensor::full({}, huge, DType::i64)}};
    for (const Size& size : {Size(huge), Size(fed)}) {
      for (const PadMode mode :
           {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::wrap}) {
        EXPECT_ERROR(evaluate(pad(x, {{size, size}}, {.mode = mode}), feeds), "more than 2^56");
      }
      EXPECT_ERROR(evaluate(tile(x, {size}), feeds), "more than 2^56");
      EXPECT_ERROR(evaluate(broadcast_shape(x, {size, 4}), feeds), "more than 2^56");
      EXPECT_ERROR(evaluate(reshape(x, {size, size, 4}), feeds), "cannot reshape");
      EXPECT_ERROR(evaluate(split_sizes(x, {size, size, 6})[2], feeds), "the sizes add up to");
      EXPECT_ERROR(evaluate(arange(-huge, size), feeds), "arange");
      EXPECT_TRUE(gives(slice(x, 0, -huge, size, huge), {1}, 0, feeds));
      EXPECT_TRUE(gives(slice(x, 0, size, -huge - 1, -huge), {4}, 0, feeds));
    }
  }
  EXPECT_TRUE(gives(slice(x, 0, 1, std::numeric_limits<size_t>::max()), {2, 3, 4}));
  const Node pixel = given(Tensor::zeros({1, 1, 1, 1}));
  EXPECT_ERROR(evaluate(max_pool2d(pixel, 1 << 30, {.padding = 1 << 29})), "more than 2^56");
}

TEST(ShapeOps, NoArithmeticOnViewsWrapsAround) {
  constexpr int64_t kQuarterTurn = int64_t{1} << 62;
  const View view = View::contiguous(0, DType::f32, {4});
  EXPECT_ERROR(view.slice(0, 0, 5, kQuarterTurn), "leave axis 0");
  EXPECT_ERROR(view.reshape({kQuarterTurn + 1, 4}), "more than 2^56");
  EXPECT_ERROR(view.reshape({-1, -4}), "negative length");
  EXPECT_ERROR(view.broadcast_to({kQuarterTurn, 4}), "more than 2^56");
}

}  // namespace
}  // namespace weft
