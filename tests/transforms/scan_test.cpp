#include "support/lambda_op.h"
#include "support/unrolled.h"

namespace weft {
namespace {

using testing::HasSubstr;

ScanResult running_sum(const Nodes& carry, const Nodes& x) {
  const Node sum = carry[0] + x[0];
  return {{sum}, {sum}};
}

class RecurrentScan : public testing::Test {
 protected:
  ScanResult step(const Nodes& carry, const Nodes& x) const {
    const Node h = tanh(matmul(x[0], input_weight) + matmul(carry[0], transpose(weight)) + bias);
    return {{h, carry[1] * 0.5 + reduce_sum(h, 0)}, {matmul(h, weight), carry[0]}};
  }

  Nodes results(const Node& xs, int64_t steps, bool reverse, bool unrolls) const {
    const ScanBody body = [&](const Nodes& carry, const Nodes& x) { return step(carry, x); };
    const ScanResult result = unrolls ? unrolled_scan(body, {start, bias}, {xs}, steps, reverse)
                                      : scan(body, {start, bias}, {xs}, {.reverse = reverse});
    return {result.carry[0], result.carry[1], result.stacked[0], result.stacked[1]};
  }

  Node input_weight = given_f64({2, 3}, 1);
  Node weight = given_f64({3, 3}, 2);
  Node bias = given_f64({3}, 3);
  Node start = given_f64({4, 3}, 4);
};

TEST(Scan, CarriesAndStacks) {
  const Node xs = given({1, 2, 3});
  const ScanResult forward = scan(running_sum, {given(tensor({}, {10}))}, {xs});
  EXPECT_TRUE(gives(forward.carry[0], {16}));
  EXPECT_TRUE(gives(forward.stacked[0], {11, 13, 16}));
  const ScanResult backward = scan(running_sum, {full({}, 0)}, {xs}, {.reverse = true});
  EXPECT_TRUE(gives(backward.stacked[0], {6, 5, 3}));
}

TEST(Scan, CallsItsBodyOnce) {
  int calls = 0;
  const Node x = given({2});
  const auto body = [&](const Nodes& carry, const Nodes&) {
    ++calls;
    return ScanResult{{carry[0] * x}};
  };
  const Node power = scan(body, {ones_like(x)}, {}, {.length = 5}).carry[0];
  EXPECT_TRUE(gives(derivative(power, x, 3), {5 * 4 * 3 * 4}));
  EXPECT_TRUE(gives(derivative(power, x, 6), {0}));
  EXPECT_EQ(calls, 1);
}

TEST(Scan, ReadsTheOldCarryThroughoutAStep) {
  const Node outer = given({7});
  const auto rotate = [&](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[1], carry[2], carry[0], outer, carry[4]}, {carry[3], outer, x[0]}};
  };
  const Nodes init{given({1}), given({2}), given({3}), given({4}), given({5})};
  const ScanResult result = scan(rotate, init, {given({8, 9})});
  EXPECT_TRUE(gives(concat(result.carry), {3, 1, 2, 7, 5}));
  EXPECT_TRUE(gives(result.stacked[0], {4, 7}));
  EXPECT_TRUE(gives(result.stacked[1], {7, 7}));
  EXPECT_TRUE(gives(result.stacked[2], {8, 9}));
}

TEST(Scan, OfNoStepsGivesItsStart) {
  const Node xs = placeholder("xs", {Dim::dynamic(), 2});
  const Node start = given({1, 2});
  const ScanResult result = scan(running_sum, {start}, {xs});
  const Feeds none{{xs, Tensor::zeros({0, 2})}};
  EXPECT_TRUE(gives(result.carry[0], {1, 2}, 0, none));
  EXPECT_EQ(evaluate(result.stacked[0], none).shape(), Shape({0, 2}));
  EXPECT_TRUE(gives(derivative(result.carry[0], start), {1, 1}, 0, none));
}

TEST_F(RecurrentScan, HasTheValuesAndDerivativesOfTheUnrolledLoop) {
  const Node xs = given_f64({5, 4, 2}, 5);
  const Nodes all{xs, input_weight, weight, bias, start};
  for (const bool reverse : {false, true}) {
    EXPECT_TRUE(agree(with_derivatives(results(xs, 5, reverse, false), all),
                      with_derivatives(results(xs, 5, reverse, true), all)));
  }
}

TEST_F(RecurrentScan, TakesItsLengthAndItsBatchFromTheFeeds) {
  const Node xs = placeholder("xs", {Dim::dynamic(), Dim::dynamic(), 2}, DType::f64);
  start = full({dim(xs, 1), 3}, 0.25, DType::f64);
  const Nodes all{xs, input_weight, weight, bias};
  const Nodes looped = with_derivatives(results(xs, 0, false, false), all);
  for (const int64_t steps : {1, 3}) {
    const Feeds feeds{{xs, random_tensor({steps, steps + 1, 2}, 6, DType::f64)}};
    EXPECT_TRUE(
        agree(looped, with_derivatives(results(xs, steps, false, true), all), 1e-10, feeds));
  }
}

TEST(Scan, TakesItsLengthAndSizesInItsBodyFromFedValues) {
  const Node length = placeholder("length", {}, DType::i64);
  const auto body = [&](const Nodes& carry, const Nodes&) {
    return ScanResult{{carry[0] + 1}, {arange(length + 1) * carry[0]}};
  };
  const Node rows = scan(body, {full({}, 1, DType::i64)}, {}, {.length = length}).stacked[0];
  const Function f = Executor().compile({length}, {rows});
  EXPECT_TRUE(is_near(f({Tensor::full({}, 2, DType::i64)})[0],
                      tensor({2, 3}, {0, 1, 2, 0, 2, 4}, DType::i64)));
  EXPECT_EQ(f({Tensor::full({}, 3, DType::i64)})[0].shape(), Shape({3, 4}));
  EXPECT_ERROR(f({Tensor::full({}, -1, DType::i64)}), "scan: the length cannot be -1");
}

TEST(Scan, Nests) {
  const Node xs = given_f64({3, 2, 2}, 1);
  const Node w = given_f64({2}, 2);
  const auto nested = [&](bool unrolls) {
    const auto run = [unrolls](const ScanBody& body, const Nodes& init, const Node& rows) {
      return unrolls ? unrolled_scan(body, init, {rows}, rows.shape()[0].value())
                     : scan(body, init, {rows});
    };
    const auto outer = [&](const Nodes& carry, const Nodes& x) {
      const auto inner = [&](const Nodes& state, const Nodes& row) {
        return ScanResult{{sin(state[0] * w + row[0] * carry[0])}, {state[0]}};
      };
      const ScanResult result = run(inner, carry, x[0]);
      return ScanResult{{result.carry[0] * 2}, result.stacked};
    };
    const ScanResult result = run(outer, {w}, xs);
    return with_derivatives({result.carry[0], result.stacked[0]}, {xs, w});
  };
  EXPECT_TRUE(agree(nested(false), nested(true)));
}

// 2 MB hold 5 of these steps, so 12 go in even blocks and 13 leave some over.
TEST(Scan, GivesTheSameInBlocksOfSteps) {
  const Node w = given_f64({8, 8}, 1);
  const Node start = given_f64({1500, 8}, 2);
  const ScanBody body = [&](const Nodes& carry, const Nodes& x) {
    const Node h = tanh(matmul(carry[0], w) * 0.3 + exp(x[0]));
    return ScanResult{{h}, {reduce_mean(square(h), 0)}};
  };
  for (const int64_t steps : {12, 13}) {
    const Node xs = given_f64({steps, 1500, 8}, 3);
    const auto all_of = [&](const ScanResult& result) {
      Nodes all = gradients(reduce_sum(result.stacked[0] * result.stacked[0]), {w, start, xs});
      all.insert(all.end(), {result.carry[0], result.stacked[0]});
      return all;
    };
    const bool reverse = steps == 13;
    const Nodes looped = all_of(scan(body, {start}, {xs}, {.reverse = reverse}));
    EXPECT_THAT(Executor().compile({}, looped).describe_plan(), HasSubstr(": loop of 3 steps"));
    const Tensors actual = Executor().compile({}, looped)();
    const Tensors expected =
        Executor().compile({}, all_of(unrolled_scan(body, {start}, {xs}, steps, reverse)))();
    for (size_t index = 0; index < actual.size(); ++index)
      EXPECT_TRUE(is_near(actual[index], expected[index], 1e-10)) << steps << ", " << index;
  }
}

TEST_F(RecurrentScan, LeavesOnlyWhatPassesThroughTheCarryInTheLoop) {
  const Node xs = given_f64({50, 4, 2}, 5);
  const Node loss = reduce_sum(results(xs, 50, false, false)[0]);
  const Profile profile = Executor().compile({}, gradients(loss, {input_weight, weight})).profile();
  std::vector<std::string> products;
  for (const KernelProfile& kernel : profile.kernels) {
    const size_t end = kernel.work.find(" over ");
    if (kernel.work.find("product") != std::string::npos)
      products.push_back(kernel.work.substr(0, kernel.work.find(',', end)));
  }
  EXPECT_THAT(products,
              testing::UnorderedElementsAre("product (200, 3) over 2", "50 x product (4, 3) over 3",
                                            "50 x product (4, 3) over 3", "product (2, 3) over 200",
                                            "product (3, 3) over 200"));
}

TEST(Scan, HasAPlanWhoseSizeDoesNotGrowWithItsLength) {
  const Node x = given({1, 2});
  const auto stats_for = [&](int64_t length) {
    const auto body = [&](const Nodes& c, const Nodes&) { return ScanResult{{sin(c[0]) * x}}; };
    const Function f = Executor().compile({}, scan(body, {x}, {}, {.length = length}).carry);
    f();
    return f.stats();
  };
  EXPECT_EQ(stats_for(100000).kernels, stats_for(100).kernels);
  EXPECT_EQ(stats_for(100000).arena_bytes, stats_for(100).arena_bytes);
}

TEST(Scan, AddsToTheRowsOfATableThatEachStepTouches) {
  const Node table = given_f64({5000, 4}, 1);
  const Node tokens = given({3, 4999, 3, 0, 17, 3}, DType::i64);
  const ScanBody body = [&](const Nodes& carry, const Nodes& x) {
    return ScanResult{{tanh(carry[0] + embedding(x[0], table))}};
  };
  const Node start = given_f64({4}, 2);
  const Node gradient = derivative(scan(body, {start}, {tokens}).carry[0], table);
  EXPECT_TRUE(
      agree({gradient}, {derivative(unrolled_scan(body, {start}, {tokens}, 6).carry[0], table)}));
  const Function f = Executor().compile({}, {gradient});
  for (const KernelProfile& kernel : f.profile({}, 1).kernels)
    EXPECT_THAT(kernel.work, testing::Not(testing::ContainsRegex("(x map .|6, )5000")));
}

TEST(Scan, SumsTheGradientOfAHalfTypeInF32) {
  const Node w = given({1}, DType::bf16);
  const auto body = [&](const Nodes& c, const Nodes&) { return ScanResult{{c[0] + w}}; };
  const Node last = scan(body, {zeros_like(w)}, {}, {.length = 1024}).carry[0];
  EXPECT_TRUE(gives(derivative(last, w), {1024}));
}

TEST(Scan, DrawsAnewInEachStepAndItsGradientSeesTheSameDraws) {
  const Node xs = given(Tensor::full({6, 64}, 1, DType::f32));
  const auto body = [](const Nodes& carry, const Nodes& x) {
    const Node kept = dropout(x[0]);
    return ScanResult{{carry[0] + kept}, {kept}};
  };
  const ScanResult result = scan(body, {full({64}, 0)}, {xs});
  const Node counter = variable("counter", Tensor::zeros({}));
  const Function f = Executor().compile({}, {result.stacked[0], derivative(result.carry[0], xs)},
                                        {{counter, counter + 1}});
  std::set<Values> masks;
  for (int call = 0; call < 2; ++call) {
    const Tensors values = f();
    EXPECT_TRUE(has_same_bits(values[0], values[1]));
    const Values all = values[0].to_vector<double>();
    for (auto row = all.begin(); row != all.end(); row += 64) masks.emplace(row, row + 64);
  }
  EXPECT_EQ(masks.size(), 12);
}

TEST(Scan, SharesADrawThatWasMadeOutsideIt) {
  const Node noise = random_uniform({8});
  const auto body = [&](const Nodes&, const Nodes&) { return ScanResult{.stacked = {noise}}; };
  const Node rows = scan(body, {}, {}, {.length = 2}).stacked[0];
  EXPECT_TRUE(gives(reduce_max(abs(rows - noise)), {0}));
}

TEST(Scan, CallsACallbackOnceInEachStepAndInOrder) {
  Values seen;
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    const Node noted = on_host(x[0], [&](std::span<const Tensor> inputs, Tensor& output) {
      seen.push_back(inputs[0].item<double>());
      output = inputs[0].clone();
    });
    return ScanResult{{carry[0] * noted}};
  };
  const Node start = given(tensor({}, {1}));
  const Node product = scan(body, {start}, {given({2, 3, 4})}, {.reverse = true}).carry[0];
  EXPECT_EQ(evaluate(product + derivative(product, start)).item<double>(), 48);
  EXPECT_EQ(seen, Values({4, 3, 2}));
}

TEST(Scan, FollowsCustomGradientsThatUseAnyNodeOfTheBody) {
  const Node xs = given_f64({3, 2}, 1);
  const Node w = given_f64({2}, 2);
  const ScanBody body = [&](const Nodes& carry, const Nodes& x) {
    const Node sum = carry[0] + x[0];
    const Node slope = cos(sum) * w;  // Only the rule uses it.
    const Node y =
        custom_gradient(sin(sum), {sum}, [slope](const Node& g) { return Nodes{g * slope}; });
    return ScanResult{{y}};
  };
  EXPECT_TRUE(agree(with_derivatives(scan(body, {w}, {xs}).carry, {xs, w}),
                    with_derivatives(unrolled_scan(body, {w}, {xs}, 3).carry, {xs, w})));
}

TEST(Scan, TrainsVariablesThatWereMadeInItsBody) {
  const auto body = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] + variable("gain", tensor({}, {1})) * x[0]}};
  };
  const Node loss = scan(body, {full({}, 0)}, {given({1, 2})}).carry[0];
  const Nodes all = variables(loss);
  const auto gain = std::ranges::find(all, "gain", name_of);
  ASSERT_NE(gain, all.end());
  EXPECT_TRUE(gives(gradients(loss, {*gain})[0], {3}));
}

TEST(Scan, ChangesNoVariableIfAStepFails) {
  const Node table = variable("table", vector_of({1, 2}));
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] + gather(table, cast(carry[0], DType::i64) * x[0])}};
  };
  const Node sum = scan(body, {full({}, 0)}, {given({1, 1, 1}, DType::i64)}).carry[0];
  Executor executor;
  EXPECT_ERROR(executor.compile({}, {sum}, {{table, table + 1}})(), "gather: ");
  EXPECT_TRUE(is_near(executor.get(table), vector_of({1, 2})));
}

TEST(Scan, NamesWhatIsWrongAndTheLine) {
  const Node xs = given({1, 2, 3});
  const Node zero = full({}, 0);
  const auto returning = [](const std::function<Nodes(const Node&)>& next) {
    return [next](const Nodes& carry, const Nodes&) { return ScanResult{next(carry[0])}; };
  };
  const auto grows = returning([](const Node& c) { return Nodes{stack({c, c})}; });
  EXPECT_ERROR(
      scan(grows, {zero}, {xs}),
      "scan: after a step, carry[0] has the shape (2), but must have (), at scan_test.cpp");
  const auto widens = returning([](const Node& c) { return Nodes{cast(c, DType::f64)}; });
  EXPECT_ERROR(scan(widens, {zero}, {xs}), "carry[0] has the dtype f64, but must have f32");
  EXPECT_ERROR(scan(returning([](const Node&) { return Nodes{}; }), {zero}, {xs}),
               "the carry has 1 nodes at the start, but the body returns 0");
  EXPECT_ERROR(scan(running_sum, {zero}, {xs, given({1, 2})}),
               "scan: the lengths differ: xs[1] has 2 rows, and not 3, at scan_test.cpp");
  EXPECT_ERROR(scan(running_sum, {zero}, {xs}, {.length = 4}), "xs[0] has 3 rows, and not 4");
  EXPECT_ERROR(scan(running_sum, {zero}, {zero}), "xs[0] is a scalar");
  EXPECT_ERROR(scan(running_sum, {zero}), "without xs, it needs a length");
  EXPECT_ERROR(scan(running_sum, {zero}, {}, {.length = -1}), "the length cannot be -1");
  EXPECT_ERROR(scan(running_sum, {Node()}, {xs}), "init[0] is an empty Node");
  EXPECT_ERROR(scan({}, {zero}, {xs}), "scan: the function is empty");
}

TEST(Scan, NamesWhatIsWrongOnceTheFeedsShowIt) {
  const Node a = placeholder("a", {Dim::dynamic()});
  const Node b = placeholder("b", {Dim::dynamic()});
  const Feeds feeds{{a, vector_of({1, 2})}, {b, vector_of({1, 2, 3})}};
  EXPECT_ERROR(evaluate(scan(running_sum, {full({}, 0)}, {a, b}).carry[0], feeds),
               "scan: the lengths differ: xs[1] has 3 rows, and not 2, at scan_test.cpp");
  const auto replaces = [&](const Nodes&, const Nodes&) { return ScanResult{{b}}; };
  EXPECT_ERROR(evaluate(scan(replaces, {a}, {a}).carry[0], feeds),
               "carry[0] has the shape (3), but must have (2), at scan_test.cpp");
  const auto varies = [](const Nodes&, const Nodes& x) {
    return ScanResult{.stacked = {reduce_sum(arange(x[0]))}};
  };
  EXPECT_ERROR(evaluate(scan(varies, {}, {arange(3)}).stacked[0]),
               "arange: sizes and axes must be the same in every step");
}

TEST(Scan, RefusesANodeOfItsBodyOutsideIt) {
  Node leaked;
  Updates collected;
  const nn::BatchNorm norm("norm", 2);
  const auto body = [&](const Nodes&, const Nodes& x) {
    leaked = x[0] * 2;
    nn::Pass pass{.training = true};
    const Node y = norm(leaked, pass);
    collected = pass.updates;
    return ScanResult{.stacked = {y}};
  };
  const Node y = scan(body, {}, {given(counting({3, 4, 2}))}).stacked[0];
  const std::string cause = "a node of the body of scan at scan_test.cpp:";
  EXPECT_ERROR(leaked + 1, cause);
  EXPECT_ERROR(evaluate(leaked), cause);
  EXPECT_ERROR(gradients(reduce_sum(y), {leaked}), cause);
  EXPECT_ERROR(Executor().compile({}, {y}, collected), "carry the state");
}

TEST(Scan, NestsThirtyTwoDeepAndNoDeeper) {
  const Node x = given(tensor({}, {3}));
  const std::function<Node(const Node&, int)> nest = [&](const Node& value, int depth) {
    if (depth == 0) return value * value;
    const auto body = [&](const Nodes& c, const Nodes&) {
      return ScanResult{{nest(c[0], depth - 1)}};
    };
    return scan(body, {value}, {}, {.length = 1}).carry[0];
  };
  EXPECT_EQ(evaluate(derivative(nest(x, 32), x)).item<double>(), 6);
  EXPECT_ERROR(nest(x, 33), "nested more than 32 deep, at scan_test.cpp");
}

}  // namespace
}  // namespace weft
