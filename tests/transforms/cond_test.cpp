#include "support/lambda_op.h"
#include "support/unrolled.h"

namespace weft {
namespace {

// Each side is NaN, and so is its derivative, where the other is taken.
Node root_of_magnitude(const Node& x, const Node& scale) {
  return cond(
      x > 0, [&] { return Nodes{sqrt(x) * scale}; },
      [&] { return Nodes{sqrt(-x) * scale * scale}; })[0];
}

Node root_of_magnitude_by_hand(const Node& x, const Node& scale) {
  return evaluate(x).item<double>() > 0 ? sqrt(x) * scale : sqrt(-x) * scale * scale;
}

TEST(Cond, ComputesOnlyTheSideThatItPicks) {
  const Node predicate = placeholder("predicate", {}, DType::boolean);
  const Node x = given({1, 2});
  std::string calls;
  const auto side = [&](char name, double factor) {
    return [&, name, factor] {
      const auto note = [&, name](std::span<const Tensor> inputs, Tensor& output) {
        calls += name;
        output = inputs[0].clone();
      };
      return Nodes{on_host(x, note) * factor, full({}, factor)};
    };
  };
  const Function f = Executor().compile({predicate}, cond(predicate, side('t', 2), side('f', 3)));
  EXPECT_TRUE(is_near(f({Tensor::full({}, true, DType::boolean)})[0], vector_of({2, 4})));
  EXPECT_EQ(f({Tensor::full({}, false, DType::boolean)})[1].item<double>(), 3);
  EXPECT_EQ(calls, "tf");
  EXPECT_EQ(f.stats().plans_built, 1);
}

TEST(Cond, HasTheDerivativesOfTheSideThatItPicks) {
  const Node scale = given_f64({}, 1);
  for (const double value : {2.0, -3.0}) {
    const Node x = given(tensor({}, {value}, DType::f64));
    EXPECT_TRUE(agree(with_derivatives({root_of_magnitude(x, scale)}, {x, scale}),
                      with_derivatives({root_of_magnitude_by_hand(x, scale)}, {x, scale})));
  }
}

TEST(Cond, PicksForEachRowAndEachStep) {
  const Node scale = given_f64({}, 1);
  for (const Values& values : {Values{2, -3, 0.5}, Values{-1, -2, -4}}) {
    const Node xs = given(values, DType::f64);
    const auto each = [&](const Nodes& x) { return Nodes{root_of_magnitude(x[0], scale)}; };
    const auto by_hand = [&](const Nodes& x) {
      return Nodes{root_of_magnitude_by_hand(x[0], scale)};
    };
    const auto step = [&](const Nodes&, const Nodes& x) { return ScanResult{.stacked = each(x)}; };
    const Nodes expected = with_derivatives(unrolled_vmap(by_hand, {xs}), {xs, scale});
    EXPECT_TRUE(agree(with_derivatives(vmap(each, {xs}), {xs, scale}), expected));
    EXPECT_TRUE(agree(with_derivatives(scan(step, {}, {xs}).stacked, {xs, scale}), expected));
  }
}

TEST(Cond, DoesNotFailForTheOtherSide) {
  const Node table = given({5, 6});
  const auto look_up = [&](const Nodes& index) {
    return cond(
        index[0] < 2, [&] { return Nodes{gather(table, index[0])}; },
        [] { return Nodes{full({}, -1)}; });
  };
  EXPECT_TRUE(gives(look_up({given(tensor({}, {7}, DType::i64))})[0], {-1}));
  const Node found = vmap(look_up, {given({7, 1, 9, 0}, DType::i64)})[0];
  EXPECT_TRUE(gives(found, {-1, 6, -1, 5}));
  EXPECT_TRUE(gives(derivative(found, table), {1, 1}));
  EXPECT_TRUE(gives(vmap(look_up, {given({7, 9}, DType::i64)})[0], {-1, -1}));
}

TEST(Cond, NamesWhatIsWrongAndTheLine) {
  const Node yes = full({}, true, DType::boolean);
  const Node x = given({1, 2});
  const auto giving = [](const Nodes& results) { return [results] { return results; }; };
  EXPECT_ERROR(cond(x > 0, giving({x}), giving({x})),
               "cond: the predicate must be one bool, but has the shape (2)");
  EXPECT_ERROR(cond(full({}, 1), giving({x}), giving({x})), "must be one bool, but is f32");
  EXPECT_ERROR(
      cond(yes, giving({x}), giving({x, x})),
      "cond: the sides disagree: there are 1 results if true, and 2 if false, at cond_test");
  EXPECT_ERROR(cond(yes, giving({x}), giving({reduce_sum(x)})),
               "result 0 has the shape (2) if true, and () if false");
  EXPECT_ERROR(cond(yes, giving({x}), giving({cast(x, DType::f64)})),
               "result 0 is f32 if true, and f64 if false");
  EXPECT_ERROR(cond(
                   yes, [&] { return Nodes{all_reduce(x)}; }, giving({x})),
               "ranks could disagree");

  const Node fed = placeholder("fed", {Dim::dynamic()});
  EXPECT_ERROR(evaluate(cond(yes, giving({x}), giving({fed}))[0], {{fed, vector_of({1})}}),
               "result 0 has the shape (2) if true, and (1) if false");
  Node leaked;
  cond(
      yes, [&] { return Nodes{leaked = x * 2}; }, giving({x}));
  EXPECT_ERROR(cond(yes, giving({x}), giving({leaked})), "a node of the body of cond at cond_test");
}

}  // namespace
}  // namespace weft
