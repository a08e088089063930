#include "mpi/ranks.h"

namespace weft {
namespace {

// 1 + 2 + ... + ranks
double sum_of_shares() { return ranks() * (ranks() + 1) / 2.0; }

// 1, 2, 3, times this rank's number from 1.
Node own_rows() {
  return constant(vector_of({1, 2, 3}, DType::f64)) * cast(process_rank() + 1, DType::f64);
}

TEST(CollectiveInALoop, RunsInEachStepOfAScanAndOfItsGradient) {
  const auto body = [](const Nodes& carry, const Nodes& x) {
    const Node sum = all_reduce(carry[0] + x[0]);
    return ScanResult{{sum}, {sum}};
  };
  const Node xs = own_rows();
  const Node zero = full({}, 0, DType::f64);
  const ScanResult forwards = scan(body, {zero}, {xs});
  const Function f = on_all_ranks().compile(
      {}, {forwards.stacked[0], scan(body, {zero}, {xs}, {.reverse = true}).stacked[0],
           derivative(forwards.carry[0], xs)});
  const double n = ranks();
  const double s = sum_of_shares();
  for (int call = 0; call < 2; ++call) {
    const Tensors got = f();
    EXPECT_EQ(got[0].to_vector<double>(), (Values{s, (n + 2) * s, (n * n + 2 * n + 3) * s}));
    EXPECT_EQ(got[1].to_vector<double>(),
              (Values{(3 * n * n + 2 * n + 1) * s, (3 * n + 2) * s, 3 * s}));
    EXPECT_EQ(got[2].to_vector<double>(), (Values{n * n * n, n * n, n}));
  }
}

TEST(CollectiveInALoop, ServesAllRowsOfAVmap) {
  const auto each = [](const Nodes& x) {
    Nodes results = all_reduce({x[0], square(x[0])});
    results.push_back(broadcast(x[0], 1));
    results.push_back(derivative(square(results[0]), x[0]));
    return results;
  };
  const Tensors got = on_all_ranks().compile({}, vmap(each, {own_rows()}))();
  const double s = sum_of_shares();
  const double squares = s * (2 * ranks() + 1) / 3;
  const double slope = 2 * ranks() * s;
  EXPECT_EQ(got[0].to_vector<double>(), (Values{s, 2 * s, 3 * s}));
  EXPECT_EQ(got[1].to_vector<double>(), (Values{squares, 4 * squares, 9 * squares}));
  EXPECT_EQ(got[2].to_vector<double>(), (Values{2, 4, 6}));
  EXPECT_EQ(got[3].to_vector<double>(), (Values{slope, 2 * slope, 3 * slope}));
}

TEST(CollectiveInALoop, IsRefusedWhereRanksCouldDisagreeOnTheCount) {
  const Node x = cast(process_rank(), DType::f32);
  const auto summed = [](const Nodes& state) { return Nodes{all_reduce(state[0])}; };
  const auto step = [&](const Nodes& carry, const Nodes&) { return ScanResult{summed(carry)}; };
  const auto sum = [&] { return summed({x}); };
  const auto own = [&] { return Nodes{x}; };
  const auto sums_in_a_scan = [&] { return scan(step, {x}, {}, {.length = 2}).carry; };
  const auto expect_refusal = [](const std::string& name, const std::function<void()>& build) {
    EXPECT_THAT(error_of(build),
                testing::ContainsRegex(name + ": .*ranks could disagree.* at loops_test.cpp"));
  };
  expect_refusal("while_loop",
                 [&] { while_loop([](const Nodes& s) { return s[0] < 9; }, summed, {x}); });
  expect_refusal("cond", [&] { cond(x > 0, sum, own); });
  expect_refusal("cond", [&] { cond(x > 0, own, sums_in_a_scan); });
  expect_refusal("scan", [&] { scan(step, {x}, {placeholder("xs", {Dim::dynamic()})}); });
}

TEST(CollectiveInALoop, IsAnErrorOnAllRanksIfTheirVmapsDifferInLength) {
  const Node xs = placeholder("xs", {Dim::dynamic()});
  const auto each = [](const Nodes& x) { return Nodes{all_reduce(x[0])}; };
  const Function f = on_all_ranks().compile({xs}, vmap(each, {xs}));
  EXPECT_ERROR(f({Tensor::zeros({is_last_rank() ? 3 : 2})}), "shapes");
  EXPECT_EQ(f({vector_of({1, 2})})[0].to_vector<double>(), (Values{1.0 * ranks(), 2.0 * ranks()}));
}

TEST(LoopBeforeACollective, TakesEachRanksOwnCountAndFailsOnAll) {
  const Node count = placeholder("count", {});
  const Node total = variable("total", Tensor::zeros({}));
  const Node counted = while_loop([&](const Nodes& s) { return s[0] < count; },
                                  [](const Nodes& s) { return Nodes{s[0] + 1}; }, {full({}, 0)},
                                  {.max_steps = 9})[0];
  Executor executor = on_all_ranks();
  const Function step = executor.compile({count}, {}, {{total, total + all_reduce(counted)}});
  step({Tensor::full({}, rank() + 1)});
  EXPECT_THAT(
      error_of([&] { step({Tensor::full({}, is_last_rank() ? 10 : 1)}); }),
      testing::ContainsRegex("on rank " + std::to_string(ranks() - 1) + ": .*max_steps = 9"));
  step({Tensor::full({}, rank() + 1)});
  EXPECT_EQ(executor.get(total).item<double>(), 2 * sum_of_shares());
}

}  // namespace
}  // namespace weft
