#include "support/lambda_op.h"
#include "support/unrolled.h"

namespace weft {
namespace {

TEST(Vmap, MultipliesWhicheverFactorsHaveRows) {
  for (const int64_t columns : {1, 3, 20}) {
    const Node a = given_f64({4, 2, 5}, 1);
    const Node b = given_f64({4, 5, columns}, 2);
    const Node one_a = given_f64({2, 5}, 3);
    const Node one_b = given_f64({5, columns}, 4);
    const Node many_a = given_f64({3, 2, 5}, 5);
    const RowFunction products = [&](const Nodes& row) {
      return Nodes{matmul(row[0], one_b),  matmul(one_a, row[1]), matmul(row[0], row[1]),
                   matmul(many_a, row[1]), matmul(one_a, one_b),  matmul(row_at(row[0], 0), one_b)};
    };
    const Nodes all{a, b, one_a, one_b, many_a};
    EXPECT_TRUE(agree(with_derivatives(vmap(products, {a, b}), all),
                      with_derivatives(unrolled_vmap(products, {a, b}), all)));
  }
}

TEST(Vmap, NestsAndHoldsScans) {
  const Node a = given_f64({3, 2}, 1);
  const Node b = given_f64({4, 5, 2}, 2);
  const auto table = [&](const auto& map) {
    const auto with_all = [&](const Nodes& x) {
      const auto with_one = [&](const Nodes& y) {
        const auto step = [&](const Nodes& carry, const Nodes& row) {
          return ScanResult{{sin(carry[0] + row[0] * x[0]), carry[1] + 1}, {carry[0] * carry[1]}};
        };
        const ScanResult result = scan(step, {zeros_like(x[0]), row_at(a, 0)}, y);
        return Nodes{result.carry[0], result.carry[1], result.stacked[0]};
      };
      return map(with_one, Nodes{b});
    };
    return with_derivatives(map(with_all, Nodes{a}), {a, b});
  };
  EXPECT_TRUE(agree(table([](const RowFunction& f, const Nodes& xs) { return vmap(f, xs); }),
                    table(unrolled_vmap)));
}

TEST(Vmap, GivesEachExamplesGradientOfAConvolutionalNetwork) {
  const nn::Conv2d first("first", 2, 4, 3, {.padding = 1, .dtype = DType::f64});
  const nn::Conv2d second("second", 4, 3, 3, {.stride = 2, .dtype = DType::f64});
  const nn::Linear last("last", 3, 5, {.dtype = DType::f64});
  const RowFunction gradient = [&](const Nodes& row) {
    const Node features = second(max_pool2d(relu(first(expand_dims(row[0], 0))), 2));
    const Node loss = cross_entropy(last(reduce_mean(features, {2, 3})), expand_dims(row[1], 0));
    return gradients(loss, {first.weight, first.bias, second.weight, last.weight});
  };
  const Nodes batch{given_f64({3, 2, 10, 10}, 1), given({4, 0, 2}, DType::i64)};
  EXPECT_TRUE(agree(vmap(gradient, batch), unrolled_vmap(gradient, batch)));
}

TEST(Vmap, GivesEachExamplesGradientOfATransformer) {
  const Node table = given_f64({7, 8}, 1);
  const nn::MultiheadAttention attend("attend", 8, 2, {.dtype = DType::f64});
  const nn::LayerNorm norm("norm", 8, {.dtype = DType::f64});
  const nn::Linear mix("mix", 8, 8, {.dtype = DType::f64});
  const RowFunction gradient = [&](const Nodes& row) {
    Node x = embedding(expand_dims(row[0], 0), table);
    x += attend(norm(x), {.causal = true});
    x += gelu(mix(x));
    const Node loss = cross_entropy(flatten(matmul(x, transpose(table)), 0, 1), row[0]);
    return gradients(loss, trainable_variables(x));
  };
  const Nodes batch{given(tensor({3, 4}, {1, 2, 3, 4, 6, 0, 0, 5, 2, 2, 1, 6}, DType::i64))};
  EXPECT_TRUE(agree(vmap(gradient, batch), unrolled_vmap(gradient, batch)));
}

TEST(Vmap, ServesAUsersOwnOps) {
  const auto reversed = [](std::span<const Tensor> inputs, Tensor& output) {
    std::ranges::reverse_copy(inputs[0].data<double>(), output.data<double>().begin());
  };
  const auto in_pieces = [](ComputeContext& c) {
    View result = c.allocate({c.input(0).size()}, c.output_dtype());
    const View halves = c.reshape(result, {2, 2});
    c.store(halves.slice(0, 0, 1), 5, Write::replace);
    c.store(result.slice(0, 2, 2), exp(Expr(c.input(0).slice(0, 0, 2))), Write::replace);
    return result;
  };
  const RowFunction mine = [&](const Nodes& row) {
    return Nodes{custom({on_host(row[0], reversed)}, in_pieces)};
  };
  const Node xs = given_f64({3, 4}, 1);
  EXPECT_TRUE(
      is_near(evaluate(vmap(mine, {xs})[0]), evaluate(unrolled_vmap(mine, {xs})[0]), 1e-12));
}

TEST(Vmap, TakesAnyNumberOfRows) {
  const Node xs = placeholder("xs", {Dim::dynamic(), Dim::dynamic()});
  const Node w = given(tensor({}, {2}));
  const Node sums = vmap([&](const Nodes& x) { return Nodes{cumsum(x[0] * w, 0)}; }, {xs})[0];
  const Function f = Executor().compile({xs}, {sums, derivative(sums, w)});
  EXPECT_TRUE(is_near(f({counting({2, 3})})[0], tensor({2, 3}, {0, 2, 6, 6, 14, 24})));
  EXPECT_EQ(f({counting({1, 2})})[1].item<double>(), 1);
  EXPECT_EQ(f({counting({0, 3})})[0].shape(), Shape({0, 3}));
  EXPECT_EQ(f({counting({0, 3})})[1].item<double>(), 0);
  EXPECT_EQ(f({counting({3, 0})})[0].shape(), Shape({3, 0}));
}

TEST(Vmap, DrawsAnewForEachRowAtEachLevel) {
  const Node xs = given(Tensor::full({3, 4, 64}, 1, DType::f32));
  const auto inner = [](const Nodes& x) { return Nodes{dropout(x[0])}; };
  const Node kept = vmap([&](const Nodes& x) { return vmap(inner, x); }, {xs})[0];
  const Tensors values = Executor().compile({}, {kept, derivative(kept, xs)})();
  EXPECT_TRUE(has_same_bits(values[0], values[1]));
  const Values all = values[0].to_vector<double>();
  std::set<Values> masks;
  for (auto row = all.begin(); row != all.end(); row += 64) masks.emplace(row, row + 64);
  EXPECT_EQ(masks.size(), 12);
}

TEST(Vmap, CostsWhatTheBatchedGraphDoes) {
  const nn::Linear layer("layer", 8, 32);
  const Node xs = given(counting({16, 8}));
  const auto kernels_for = [&](const Node& y) {
    const Function f = Executor().compile({}, gradients(reduce_sum(y), {layer.weight}));
    f();
    return f.stats().kernels;
  };
  const Node each = vmap([&](const Nodes& x) { return Nodes{tanh(layer(x[0]))}; }, {xs})[0];
  EXPECT_EQ(kernels_for(each), kernels_for(tanh(layer(xs))));
}

TEST(Vmap, NamesWhatIsWrongAndTheLine) {
  const auto same = [](const Nodes& row) { return row; };
  EXPECT_ERROR(vmap(same, {}), "vmap: xs is empty");
  EXPECT_ERROR(vmap(same, {given({1, 2}), given({1})}),
               "vmap: the lengths differ: xs[1] has 1 rows, and not 2, at vmap_test.cpp");
  EXPECT_ERROR(vmap([](const Nodes&) { return Nodes(1); }, {given({1})}), "[0] is an empty Node");
  const auto look_up = [](const Nodes& index) { return Nodes{gather(given({1, 2}), index[0])}; };
  EXPECT_ERROR(evaluate(vmap(look_up, {given({0, 5}, DType::i64)})[0]), "gather: ");
}

}  // namespace
}  // namespace weft
