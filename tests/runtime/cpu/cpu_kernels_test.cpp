// Sizes that reach every strategy, tail and split of the CPU kernels.
#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

using reference::Index;

// The results on one thread, once they have been seen to be the same on others.
Tensors run_on_any_threads(const Nodes& outputs) {
  Tensors alone = Executor({.threads = 1}).compile({}, outputs)();
  for (const int threads : {2, 5}) {
    const Tensors together = Executor({.threads = threads}).compile({}, outputs)();
    for (size_t i = 0; i < alone.size(); ++i) EXPECT_TRUE(has_same_bits(together[i], alone[i]));
  }
  return alone;
}

struct Pattern {
  Index dims;
  Index axes;
};

class CpuReduce : public testing::TestWithParam<Pattern> {};

TEST_P(CpuReduce, MatchesTheReferenceOnAnyThreads) {
  const auto& [dims, axes] = GetParam();
  const Tensor data = random_tensor(dims, 3, DType::u8, 0, 250);
  const reference::Array plain = to_array(data);
  const auto expected = [&, &along = axes](double (*fold)(const Values&)) {
    return reference::reduce(plain, along, false, fold);
  };
  const reference::Array sum = expected(reference::sum);
  const reference::Array max = expected([](const Values& v) { return std::ranges::max(v); });
  const reference::Array variance =
      expected([](const Values& v) { return reference::variance(v); });
  const reference::Array logsumexp = expected(reference::logsumexp);
  const reference::Array first_min = expected(
      [](const Values& v) { return static_cast<double>(std::ranges::min_element(v) - v.begin()); });
  for (const DType dtype : {DType::f32, DType::f64, DType::u8, DType::i32}) {
    SCOPED_TRACE(to_string(dtype));
    const Node x = given(data.astype(dtype));
    const Tensors results = run_on_any_threads({reduce_sum(x, axes), reduce_max(x, axes),
                                                reduce_var(x, axes), reduce_logsumexp(x, axes),
                                                argmin(x, axes), 250 - reduce_min(250 - x, axes)});
    const double tolerance = dtype == DType::f32 ? 2e-6 : 1e-12;
    EXPECT_TRUE(is_near(results[0], sum, tolerance));
    EXPECT_TRUE(is_near(results[1], max));
    EXPECT_TRUE(is_near(results[2], variance, tolerance));
    EXPECT_TRUE(is_near(results[3], logsumexp, tolerance));
    EXPECT_TRUE(is_near(results[4], first_min));
    EXPECT_TRUE(is_near(results[5], max));
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, CpuReduce,
    testing::Values(Pattern{{200003}, {0}}, Pattern{{37, 4099}, {1}}, Pattern{{3, 50001}, {1}},
                    Pattern{{9001, 2}, {1}}, Pattern{{9001, 3}, {1}}, Pattern{{9001, 4}, {1}},
                    Pattern{{5003, 8}, {1}}, Pattern{{3001, 19}, {1}}, Pattern{{301, 517}, {0}},
                    Pattern{{19, 9001}, {0}}, Pattern{{50001, 3}, {0}}, Pattern{{40001, 4}, {0}},
                    Pattern{{9001, 10}, {0}}, Pattern{{7, 130, 71}, {1}},
                    Pattern{{33, 9, 401}, {0, 2}}, Pattern{{9001, 3, 2}, {0, 2}},
                    Pattern{{9001, 2, 2}, {1}}, Pattern{{5, 6, 7, 8, 9}, {1, 3}}));

TEST(CpuMatmul, EverySizeAndLayoutMatchesTheReferenceOnAnyThreads) {
  for (const auto& [m, k, n] : {std::array<int64_t, 3>{1, 300, 1},
                                {1, 70, 130},
                                {131, 33, 1},
                                {7, 530, 9},
                                {70, 40, 90},
                                {275, 9, 270},
                                {50, 1100, 48},
                                {13, 520, 530},
                                {9, 1, 20},
                                {11, 3, 17}}) {
    const Tensor a = random_tensor({m, k}, 1);
    const Tensor b = random_tensor({k, n}, 2);
    const reference::Array expected = reference::matmul(to_array(a), to_array(b));
    for (const DType dtype : {DType::f32, DType::f64}) {
      const auto layouts = [&](const Tensor& value) {
        const Node rows = given(value.astype(dtype));
        return Nodes{rows, transpose(given(evaluate(transpose(rows)))),
                     flip(given(evaluate(flip(rows, 1))), 1)};
      };
      Nodes products;
      for (const Node& left : layouts(a)) {
        for (const Node& right : layouts(b)) {
          products.insert(products.end(), {matmul(left, right),
                                           transpose(matmul(transpose(right), transpose(left)))});
        }
      }
      for (const Tensor& product : run_on_any_threads(products)) {
        EXPECT_TRUE(is_near(product, expected, dtype == DType::f32 ? 2e-5 : 1e-13))
            << m << " " << k << " " << n;
      }
    }
  }
}

TEST(CpuMap, BroadcastsAndTransposesOfEveryWidthMatchTheReference) {
  for (const int64_t width : {1, 3, 31, 32, 333, 1500}) {
    const Tensors data{random_tensor({3, 41, width}, 1), random_tensor({width}, 2),
                       random_tensor({41, 1}, 3), random_tensor({width, 41}, 4)};
    const Node y = where(given(data[2]) > 0, given(data[0]) * given(data[1]), given(data[2])) -
                   transpose(given(data[3]));
    reference::Arrays x;
    std::ranges::transform(data, std::back_inserter(x), to_array);
    const reference::Array expected = reference::generate({3, 41, width}, [&](const Index& i) {
      return (x[2](i) > 0 ? x[0](i) * x[1](i) : x[2](i)) - x[3]({i[2], i[1]});
    });
    EXPECT_TRUE(is_near(run_on_any_threads({y})[0], expected, 2e-7)) << width;
  }
}

TEST(CpuIndexing, ScansAndScattersAreTheSameOnAnyThreads) {
  const Node x = given(Tensor::full({300, 5000}, 1));
  const Node indices = given(random_tensor({300}, 1, DType::i64, 0, 7));
  const Tensors results = run_on_any_threads(
      {reduce_min(slice(cumsum(x, 0), 0, -1, 300)), reduce_min(slice(cumsum(x, 1), 1, -1, 5000)),
       reduce_sum(scatter_add(full({7, 5000}, 0), indices, gather(x, indices)))});
  EXPECT_EQ(results[0].item<int>(), 300);
  EXPECT_EQ(results[1].item<int>(), 5000);
  EXPECT_EQ(results[2].item<int>(), 300 * 5000);
}

}  // namespace
}  // namespace weft
