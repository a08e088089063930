// `./dev oracle` also loads PyTorch's state_dict into a cell, and compares values and gradients.
#include <weft/nn/lstm.h>

#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(LstmCell, HasPyTorchsNamesAndGateOrder) {
  const nn::LstmCell cell("cell", 1, 1);
  const nn::LstmState next = cell(full({1}, 2), {.h = full({1}, -1), .c = full({1}, 0.5)});
  Executor executor;
  const Function f = executor.compile({}, {next.h, next.c});
  executor.restore({{"cell.weight_ih", tensor({4, 1}, {1, 2, 3, 4})},
                    {"cell.weight_hh", tensor({4, 1}, {2, 3, 4, 5})},
                    {"cell.bias_ih", vector_of({0.5, 0, -1, 0})},
                    {"cell.bias_hh", vector_of({0, 1, 0, -4})}});
  const auto logistic = [](double z) { return 1 / (1 + std::exp(-z)); };
  const double c = logistic(2) * 0.5 + logistic(0.5) * std::tanh(1);
  EXPECT_TRUE(is_near(f()[0], vector_of({logistic(-1) * std::tanh(c)}), 1e-7));
  EXPECT_TRUE(is_near(f()[1], vector_of({c}), 1e-7));
}

TEST(LstmCell, StartsFromZerosWhateverTheShape) {
  const nn::LstmCell cell("cell", 3, 2, {.bias = false});
  const Tensor batch = random_tensor({4, 3}, 1);
  const Tensor expected = evaluate(cell(constant(batch), {full({4, 2}, 0), full({4, 2}, 0)}).h);
  for (const Shape& shape : {Shape{Dim::dynamic(), 3}, Shape::unknown_rank()}) {
    const Node x = placeholder("x", shape);
    EXPECT_TRUE(is_near(evaluate(cell(x).h, {{x, batch}}), expected, 1e-7));
    EXPECT_EQ(variables(cell(x).h).size(), 2);
  }
  const nn::LstmState half = cell(constant(batch.astype(DType::bf16)));
  EXPECT_TRUE(is_near(evaluate(half.h), expected.astype(DType::bf16), 8e-3));
  EXPECT_EQ(half.c.dtype(), DType::bf16);
}

TEST(LstmCell, LearnsToRememberItsFirstInput) {
  const nn::LstmCell cell("cell", 1, 8);
  const Nodes sequence = split(constant(random_tensor({64, 6}, 1)), 6, 1);
  nn::LstmState state;
  for (const Node& x : sequence) state = cell(x, state);
  const Node loss = mse_loss(nn::Linear("head", 8, 1)(state.h), sequence[0]);
  const Function step =
      Executor().compile({}, {loss}, Adam({.learning_rate = 0.02}).minimize(loss));
  for (int taken = 0; taken < 300; ++taken) step();
  EXPECT_LT(step()[0].item<double>(), 0.01 * evaluate(reduce_var(sequence[0])).item<double>());
}

TEST(LstmCell, BadArgumentsAreErrors) {
  const nn::LstmCell cell("cell", 3, 2);
  const Node x = full({4, 3}, 0);
  EXPECT_ERROR(nn::LstmCell("cell", 3, 0), "LstmCell: hidden_size cannot be 0");
  EXPECT_ERROR(cell(full({4, 5}, 0)), "LstmCell: inner dimensions differ");
  EXPECT_ERROR(cell(x, {.c = full({1, 2}, 0)}),
               "the state's c has the shape (1, 2), but must have (4, 2), at lstm_test.cpp:");
  EXPECT_ERROR(cell(x, {.h = full({4, 2}, 0, DType::f64)}), "cast");
}

}  // namespace
}  // namespace weft
