#include "support/helpers.h"

namespace weft {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

struct WinogradCase {
  WinogradCase(const Shape& images, int64_t outputs, int64_t padding)
      : x(placeholder("x", images)),
        weight(given(random_tensor({outputs, images[1].value(), 3, 3}, 1))),
        feed(random_tensor(images, 2)),
        options{.padding = padding},
        y(conv2d(x, weight, options)) {}

  Node x;
  Node weight;
  Tensor feed;
  ConvOptions<Pair> options;
  Node y;
};

TEST(Winograd, IsWithinItsStatedErrorForAnySizeAndGivesTheSameBitsOnAnyThreads) {
  const std::vector<std::pair<WinogradCase, const char*>> cases{
      {{{1, 32, 16, 16}, 32, 1}, "Winograd 4 x 4"},
      {{{3, 48, 13, 22}, 80, 2}, "Winograd 4 x 4"},
      {{{2, 64, 7, 31}, 144, 1}, "Winograd 4 x 4"},
      {{{1, 128, 7, 7}, 128, 1}, "Winograd 2 x 2"}};
  for (const auto& [test, method] : cases) {
    const Function f = Executor({.threads = 1}).compile({test.x}, {test.y});
    EXPECT_THAT(kernels_of(f, {test.feed}), Contains(HasSubstr(method)));
    const Tensor actual = f({test.feed})[0];
    const Node x = cast(given(test.feed), DType::f64);
    const Node weight = cast(test.weight, DType::f64);
    const Node error = abs(cast(given(actual), DType::f64) - conv2d(x, weight, test.options));
    const Node magnitude = reduce_max(conv2d(abs(x), abs(weight), test.options));
    EXPECT_LT(evaluate(reduce_max(error) / magnitude).item<double>(), 2e-6) << test.x.shape();
    for (const int threads : {2, 3, 16}) {
      const Function other = Executor({.threads = threads}).compile({test.x}, {test.y});
      EXPECT_TRUE(has_same_bits(other({test.feed})[0], actual)) << threads;
    }
  }
}

TEST(Winograd, ServesATrainingStepWithItsFusedMapsAndCanBeTurnedOff) {
  const WinogradCase test({4, 32, 18, 18}, 32, 1);
  const Node hidden = tanh(0.1 * test.y + test.x);
  const Node loss = reduce_sum(square(0.1 * conv2d(hidden, test.weight, test.options)));
  const Nodes outputs = gradients(loss, {test.x});
  const Updates updates{{test.weight, test.weight * 1.0}};
  const Function fast = Executor().compile({test.x}, outputs, updates);
  const Function plain = Executor({.winograd = false}).compile({test.x}, outputs, updates);
  EXPECT_THAT(kernels_of(fast, {test.feed}), Contains(HasSubstr("Winograd")).Times(4));
  EXPECT_THAT(kernels_of(plain, {test.feed}), Not(Contains(HasSubstr("Winograd"))));
  EXPECT_TRUE(is_near(fast({test.feed})[0], plain({test.feed})[0], 1e-4));
}

TEST(Winograd, KeepsAnInfinityOrANanWithinTheWindowsThatHaveIt) {
  WinogradCase test({1, 32, 14, 15}, 80, 1);
  const std::span<float> pixels = test.feed.data<float>();
  pixels[5 * 15 + 6] = INFINITY;
  pixels[13 * 15 + 14] = NAN;
  pixels[0] = -INFINITY;
  const Function fast = Executor().compile({test.x}, {test.y});
  const Function plain = Executor({.winograd = false}).compile({test.x}, {test.y});
  EXPECT_THAT(kernels_of(fast, {test.feed}), Contains(HasSubstr("Winograd")));
  EXPECT_TRUE(is_near(fast({test.feed})[0], plain({test.feed})[0], 1e-4));
}

}  // namespace
}  // namespace weft
