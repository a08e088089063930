#include <fmt/format.h>

#include <sstream>

#include "support/helpers.h"

// Again, for fmt 9.
#include <weft/graph/formatters.h>

namespace weft {
namespace {

// Each expected text is what NumPy's `print` gives.
TEST(TensorText, AlignsElementsAsNumPyDoes) {
  EXPECT_EQ(to_string(tensor({2, 2}, {1, -2.5, 0.1, 40})), "[[ 1.  -2.5]\n [ 0.1 40. ]]");
  EXPECT_EQ(to_string(vector_of({1.0 / 3, 2}, DType::f64)), "[0.33333333 2.        ]");
  EXPECT_EQ(to_string(vector_of({1e-5, -1.5, 0})), "[ 1.0e-05 -1.5e+00  0.0e+00]");
  EXPECT_EQ(to_string(vector_of({1.5, kNan, -kInf})), "[ 1.5  nan -inf]");
  EXPECT_EQ(to_string(vector_of({0.1, 3}, DType::f16)), "[0.1 3. ]");
  EXPECT_EQ(to_string(vector_of({7, -120}, DType::i32)), "[   7 -120]");
  EXPECT_EQ(to_string(vector_of({1, 0}, DType::boolean)), "[ True False]");
  EXPECT_EQ(to_string(counting({2, 1, 2}, DType::u8)), "[[[0 1]]\n\n [[2 3]]]");
}

TEST(TensorText, PrintsScalarsAndNothing) {
  EXPECT_EQ(to_string(Tensor::full({}, 2)), "2.0");
  EXPECT_EQ(to_string(Tensor::full({}, 0.1)), "0.1");
  EXPECT_EQ(to_string(Tensor::full({}, (int64_t{1} << 60) + 1, DType::i64)), "1152921504606846977");
  EXPECT_EQ(to_string(Tensor::zeros({2, 0})), "[]");
  EXPECT_EQ(to_string(Tensor()), "(no tensor)");
}

TEST(TensorText, WrapsLinesAndShowsOnlyTheEdgesOfALargeTensor) {
  EXPECT_EQ(to_string(counting({26}, DType::i64)),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
  EXPECT_EQ(to_string(counting({7, 200}, DType::i64)),
            "[[   0    1    2 ...  197  198  199]\n"
            " [ 200  201  202 ...  397  398  399]\n"
            " [ 400  401  402 ...  597  598  599]\n"
            " ...\n"
            " [ 800  801  802 ...  997  998  999]\n"
            " [1000 1001 1002 ... 1197 1198 1199]\n"
            " [1200 1201 1202 ... 1397 1398 1399]]");
}

TEST(Text, IsTheSameThroughFmtAndStreams) {
  const int line = __LINE__ + 1;
  const Node x = placeholder("x", {Dim::dynamic(1, 8), 3});
  const std::string expected =
      "[0. 1.] (2) Placeholder 'x' f32 ([1..8], 3), from placeholder at text_test.cpp:" +
      std::to_string(line);
  std::ostringstream stream;
  stream << counting({2}) << ' ' << Shape{2} << ' ' << x;
  EXPECT_EQ(stream.str(), expected);
  EXPECT_EQ(fmt::format("{} {} {}", counting({2}), Shape{2}, x), expected);
  EXPECT_THAT(to_string(derivative(sin(x), x)), testing::HasSubstr("from gradient of sin at"));
  EXPECT_EQ(to_string(Node()), "(no node)");
}

}  // namespace
}  // namespace weft
