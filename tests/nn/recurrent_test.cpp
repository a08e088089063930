// `./dev oracle lstm gru` also compares both layers with PyTorch's, on packed sequences too.
#include <weft/nn/gru.h>
#include <weft/nn/lstm.h>

#include "support/unrolled.h"

namespace weft {
namespace {

using ReferenceCell = Nodes (*)(const nn::RecurrentWeights&, const Node& x, const Nodes& state);

Nodes reference_lstm_cell(const nn::RecurrentWeights& w, const Node& x, const Nodes& state) {
  nn::LstmCell cell("unused", 1, 1);
  cell.weight_ih = w.weight_ih;
  cell.weight_hh = w.weight_hh;
  cell.bias_ih = w.bias_ih;
  cell.bias_hh = w.bias_hh;
  const nn::LstmState next = cell(x, {state[0], state[1]});
  return {next.h, next.c};
}

Nodes reference_gru_cell(const nn::RecurrentWeights& w, const Node& x, const Nodes& state) {
  const Nodes input = split(matmul(x, transpose(w.weight_ih)) + w.bias_ih, 3, -1);
  const Nodes hidden = split(matmul(state[0], transpose(w.weight_hh)) + w.bias_hh, 3, -1);
  const Node r = sigmoid(input[0] + hidden[0]);
  const Node z = sigmoid(input[1] + hidden[1]);
  return {(1 - z) * tanh(input[2] + r * hidden[2]) + z * state[0]};
}

// The output, and then each part of the last state.
Nodes unrolled_layers(ReferenceCell cell, const std::vector<nn::RecurrentWeights>& weights,
                      int64_t directions, Node x, const Nodes& initial) {
  const int64_t time = x.shape()[0].value();
  std::vector<Nodes> last(initial.size());
  Nodes outputs;
  for (int64_t index = 0; index < std::ssize(weights); ++index) {
    const auto step = [&](const Nodes& state, const Nodes& row) {
      const Nodes next = cell(weights[index], row[0], state);
      return ScanResult{next, {next[0]}};
    };
    Nodes first;
    for (const Node& part : initial) first.push_back(row_at(part, index));
    const ScanResult run = unrolled_scan(step, first, {x}, time, index % directions == 1);
    for (size_t part = 0; part < last.size(); ++part) last[part].push_back(run.carry[part]);
    outputs.push_back(run.stacked[0]);
    if (std::ssize(outputs) < directions) continue;
    x = concat(outputs, -1);
    outputs.clear();
  }
  Nodes all{x};
  for (const Nodes& rows : last) all.push_back(stack(rows));
  return all;
}

Nodes parts_of(const LstmOutput& out) { return {out.output, out.h, out.c}; }
Nodes parts_of(const GruOutput& out) { return {out.output, out.h}; }

// `ys`, and the gradients of a function of them at `xs` and at the weights.
Nodes with_layer_gradients(Nodes ys, Nodes xs, const std::vector<nn::RecurrentWeights>& weights) {
  for (const nn::RecurrentWeights& w : weights)
    xs.insert(xs.end(), {w.weight_ih, w.weight_hh, w.bias_ih, w.bias_hh});
  Node loss = full({}, 0, DType::f64);
  for (const Node& y : ys) loss += reduce_sum(sin(y));
  for (const Node& gradient : gradients(loss, xs)) ys.push_back(gradient);
  return ys;
}

// With the default options alone, since the tests of scan cover the others.
void expect_same_values(const Nodes& actual, const Nodes& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  const Tensors results = Executor().compile({}, actual)();
  const Tensors reference = Executor().compile({}, expected)();
  for (size_t index = 0; index < results.size(); ++index)
    EXPECT_TRUE(is_near(results[index], reference[index], 1e-12)) << "result " << index;
}

TEST(Lstm, MatchesItsCellsUnrolled) {
  const nn::Lstm lstm("rnn", 3, 2, {.layers = 2, .bidirectional = true, .dtype = DType::f64});
  const Node x = given_f64({3, 2, 3}, 1);
  const Node h = given_f64({4, 2, 2}, 2);
  const Node c = given_f64({4, 2, 2}, 3);
  const Nodes expected = unrolled_layers(reference_lstm_cell, lstm.weights, 2, x, {h, c});
  expect_same_values(
      with_layer_gradients(parts_of(lstm(x, {.h = h, .c = c})), {x, h, c}, lstm.weights),
      with_layer_gradients(expected, {x, h, c}, lstm.weights));
}

TEST(Gru, MatchesItsCellsUnrolled) {
  const nn::Gru gru("rnn", 3, 2, {.layers = 2, .bidirectional = true, .dtype = DType::f64});
  const Node x = given_f64({3, 2, 3}, 1);
  const Node h = given_f64({4, 2, 2}, 2);
  const Nodes expected = unrolled_layers(reference_gru_cell, gru.weights, 2, x, {h});
  expect_same_values(with_layer_gradients(parts_of(gru(x, {.h = h})), {x, h}, gru.weights),
                     with_layer_gradients(expected, {x, h}, gru.weights));
}

TEST(Lstm, HasHigherAndForwardDerivatives) {
  const nn::Lstm lstm("rnn", 1, 2, {.bias = false, .dtype = DType::f64});
  const Node x = given_f64({2, 2, 1}, 1);
  const Node zeros = full({1, 2, 2}, 0, DType::f64);
  const Nodes xs{x, lstm.weights[0].weight_hh};
  const Nodes expected = unrolled_layers(reference_lstm_cell, lstm.weights, 1, x, {zeros, zeros});
  expect_same_values(with_derivatives(parts_of(lstm(x)), xs), with_derivatives(expected, xs));
}

TEST(Gru, RunsEachSequenceForItsOwnLengthWhateverThePadding) {
  const nn::Gru gru("rnn", 3, 2, {.layers = 2, .bidirectional = true, .dtype = DType::f64});
  const Node x = given_f64({3, 2, 3}, 1);
  const Node h = given_f64({4, 2, 2}, 2);
  const Node padded = x + constant(tensor({3, 2, 1}, {0, 0, kNan, 0, kInf, 0}, DType::f64));
  const GruOutput out = gru(padded, {.h = h, .lengths = given({1, 3}, DType::i32)});

  const auto alone = [&](int64_t sequence, int64_t length) {
    const auto own = [&](const Node& all) { return slice(all, 1, sequence, sequence + 1); };
    return unrolled_layers(reference_gru_cell, gru.weights, 2, slice(own(x), 0, 0, length),
                           {own(h)});
  };
  const Nodes shorter = alone(0, 1);
  const Nodes longer = alone(1, 3);
  const Node filled = concat({shorter[0], full({2, 1, 4}, 0, DType::f64)});
  const Nodes expected{concat({filled, longer[0]}, 1), concat({shorter[1], longer[1]}, 1)};
  expect_same_values(with_layer_gradients(parts_of(out), {x, h}, gru.weights),
                     with_layer_gradients(expected, {x, h}, gru.weights));
}

TEST(Lstm, AnEmptySequenceKeepsItsInitialState) {
  const nn::Lstm lstm("rnn", 3, 2, {.bidirectional = true, .dtype = DType::f64});
  const Node h = given_f64({2, 1, 2}, 2);
  const Node c = given_f64({2, 1, 2}, 3);
  for (const int64_t time : {0, 2}) {
    const Node lengths = given(Values{0}, DType::i64);
    expect_same_values(parts_of(lstm(given_f64({time, 1, 3}, 1), {h, c, lengths})),
                       {full({time, 1, 4}, 0, DType::f64), h, c});
  }
}

TEST(Lstm, OneFunctionServesAnyTimeAndBatch) {
  const nn::Lstm lstm("rnn", 3, 2, {.layers = 2, .dtype = DType::f64});
  for (const Shape& shape : {Shape{Dim::dynamic(), Dim::dynamic(), 3}, Shape::unknown_rank()}) {
    const Node x = placeholder("x", shape, DType::f64);
    const Function f =
        Executor().compile({x}, with_layer_gradients(parts_of(lstm(x)), {x}, lstm.weights));
    for (const auto& [time, batch] : {std::pair(1, 3), std::pair(2, 1)}) {
      const Tensor value = random_tensor({time, batch, 3}, 1, DType::f64);
      const Node fixed = given(value);
      const Node zeros = full({2, batch, 2}, 0, DType::f64);
      const Nodes ys = unrolled_layers(reference_lstm_cell, lstm.weights, 1, fixed, {zeros, zeros});
      Nodes results;
      for (const Tensor& result : f({value})) results.push_back(constant(result));
      expect_same_values(results, with_layer_gradients(ys, {fixed}, lstm.weights));
    }
  }
}

TEST(Lstm, ThePlanDoesNotGrowWithTheTime) {
  const nn::Lstm lstm("rnn", 3, 2, {.dtype = DType::f64});
  const auto kernels = [&](int64_t time) {
    const Node x = given_f64({time, 2, 3}, 1);
    const Function f =
        Executor().compile({}, with_layer_gradients(parts_of(lstm(x)), {x}, lstm.weights));
    f();
    return f.stats().kernels;
  };
  EXPECT_EQ(kernels(300), kernels(10));
}

TEST(Gru, HasPyTorchsVariables) {
  const nn::Gru gru("rnn", 5, 16, {.layers = 2, .bidirectional = true});
  Executor executor;
  executor.compile({}, {gru(full({2, 1, 5}, 0)).output});
  const State state = executor.state();
  EXPECT_EQ(state.size(), 16);
  EXPECT_EQ(state.at("rnn.weight_ih_l0").shape(), (Shape{48, 5}));
  EXPECT_EQ(state.at("rnn.weight_hh_l0_reverse").shape(), (Shape{48, 16}));
  EXPECT_EQ(state.at("rnn.weight_ih_l1_reverse").shape(), (Shape{48, 32}));
  EXPECT_EQ(state.at("rnn.bias_ih_l1").shape(), (Shape{48}));
  EXPECT_EQ(state.at("rnn.bias_hh_l1_reverse").shape(), (Shape{48}));
  for (const auto& [name, value] : state) {
    const auto largest = evaluate(reduce_max(abs(constant(value)))).item<double>();
    EXPECT_TRUE(largest > 0.2 && largest <= 0.25) << name << " reaches " << largest;
  }
}

TEST(Lstm, TakesHalvesWithF32Variables) {
  const nn::Lstm lstm("rnn", 3, 2, {.layers = 2});
  const Node x = given(random_tensor({6, 2, 3}, 1).astype(DType::bf16));
  const Tensors half = Executor().compile({}, parts_of(lstm(x)))();
  const Tensors wide = Executor().compile({}, parts_of(lstm(cast(x, DType::f32))))();
  for (size_t index = 0; index < half.size(); ++index) {
    EXPECT_EQ(half[index].dtype(), DType::bf16);
    EXPECT_TRUE(is_near(half[index], wide[index].astype(DType::bf16), 8e-3));
  }
}

TEST(Lstm, BadArgumentsAreErrors) {
  EXPECT_ERROR(nn::Lstm("rnn", 3, 0), "Lstm: hidden_size cannot be 0");
  EXPECT_ERROR(nn::Gru("rnn", -1, 2), "Gru: input_size cannot be -1");
  EXPECT_ERROR(nn::Gru("rnn", 3, 2, {.layers = 0}), "Gru: layers cannot be 0");

  const nn::Lstm lstm("rnn", 3, 2);
  const Node x = full({5, 4, 3}, 0);
  EXPECT_ERROR(lstm(full({5, 3}, 0)),
               "Lstm: the input has the shape (5, 3), but must have (time, batch, 3), at "
               "recurrent_test.cpp:");
  EXPECT_ERROR(lstm(full({5, 4, 2}, 0)), "but must have (time, batch, 3)");
  EXPECT_ERROR(lstm(cast(x, DType::f64)), "cast");
  EXPECT_ERROR(lstm(cast(x, DType::i64)), "cast");
  EXPECT_ERROR(lstm(x, {.c = full({4, 2}, 0)}),
               "the initial c has the shape (4, 2), but must have (1, 4, 2)");
  EXPECT_ERROR(lstm(x, {.h = full({1, 4, 2}, 0, DType::f64)}), "cast");
  EXPECT_ERROR(lstm(x, {.lengths = full({4}, 1)}), "the lengths must be integers, not f32");
  EXPECT_ERROR(lstm(x, {.lengths = full({1}, 1, DType::i64)}),
               "the lengths have the shape (1), but must have (4)");
  EXPECT_ERROR(evaluate(lstm(x, {.lengths = given({5, 6, 0, 1}, DType::i64)}).h),
               "Lstm: the length 6 is outside [0, 6), at recurrent_test.cpp:");
  EXPECT_ERROR(evaluate(lstm(x, {.lengths = given({5, -1, 0, 1}, DType::i64)}).h), "length -1");
}

}  // namespace
}  // namespace weft
