// testing.h, in a user's GoogleTest.
#include <weft/testing.h>

#include <sstream>

using namespace weft;
using ::testing::Not;

TEST(Released, TensorNear) {
  const Tensor actual = Tensor::of<float>({2}, {1, 100});
  const Tensor expected = Tensor::of<float>({2}, {1, 101});
  EXPECT_THAT(actual, TensorNear(expected, 2));
  EXPECT_THAT(actual, TensorNear(expected, 0, 0.02));
  EXPECT_THAT(actual, Not(TensorNear(expected, 0.5)));
}

TEST(Released, HasShape) {
  EXPECT_THAT(Tensor::zeros({2, 3}), HasShape({Dim::dynamic(), 3}));
  EXPECT_THAT(placeholder("x", {2, 3}), Not(HasShape({3, 2})));
}

TEST(Released, GradientsMatch) {
  const Node x = placeholder("x", {2});
  const Node w = variable("w", Tensor::of<float>({2}, {1, 2}));
  EXPECT_TRUE(GradientsMatch(tanh(w * x), {w, x}, {{x, Tensor::full({2}, 0.5)}}, {.order = 2}));
  const Node wrong = custom_gradient(w * w, {w}, [](const Node& g) { return std::vector{g}; });
  EXPECT_FALSE(GradientsMatch(wrong, {w}));
}

TEST(Released, PrintTo) {
  std::ostringstream out;
  PrintTo(Tensor::full({1}, 2.5), &out);
  EXPECT_NE(out.str().find("2.5"), std::string::npos);
}
