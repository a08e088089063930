// After any error the variables are as they were, and the run goes on as if it had not happened.
#include "support/lambda_op.h"

// By default AddressSanitizer ends the process where malloc would return null.
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1"; }

namespace weft {
namespace {

// The host op's feed says how it fails.
enum Sabotage : int { none, throws_error, throws_standard, throws_number, returns_another_shape };

void copy_or_fail(std::span<const Tensor> inputs, Tensor& output) {
  output = inputs[0].clone();
  switch (inputs[1].item<int>()) {
    case throws_error: throw Error("as planned");
    case throws_standard: throw std::out_of_range("as planned");
    case throws_number: throw 7;
    case returns_another_shape: output = Tensor::zeros({9, 9}); break;
    default: break;
  }
}

struct Batch {
  Tensor x = random_tensor({4, 3}, 1);
  Tensor labels = vector_of({0, 1, 1, 0}, DType::i64);
  int sabotage = none;
  int64_t divisor = 1;
  int64_t length = 2;  ///< Of an intermediate value.

  Tensors feeds() const {
    const auto number = [](int64_t value) { return Tensor::full({}, value, DType::i64); };
    return {x, labels, number(sabotage), number(divisor), number(length)};
  }
};

// It has every kind of state: weights, an optimizer's moments, statistics and a random stream. What
// can fail at run time comes last in the graph, after all their new values.
Function training_step(Executor& executor) {
  const Node x = placeholder("x", {Dim::dynamic(2, 8), 3});
  const Node labels = placeholder("labels", {Dim::dynamic(2, 8)}, DType::i64);
  const Node sabotage = placeholder("sabotage", {}, DType::i64);
  const Node divisor = placeholder("divisor", {}, DType::i64);
  const Node length = placeholder("length", {}, DType::i64);
  const Node refuses_five_rows = custom({x}, [](ComputeContext& c) {
    if (c.output_dims()[0] == 5) throw std::out_of_range("not five rows");
    return c.input(0);
  });
  nn::Pass pass{.training = true};
  const Node hidden = dropout(nn::BatchNorm("norm", 4)(nn::Linear("fc1", 3, 4)(x), pass));
  const Node loss = cross_entropy(nn::Linear("fc2", 4, 2)(hidden), labels);
  const Updates updates = pass.updates + Adam({.learning_rate = 0.1}).minimize(loss);
  Node late = loss;
  for (const Update& update : updates) late += cast(reduce_sum(update.value), DType::f32);
  late += reduce_sum(cumsum(broadcast_shape(late, {length}), 0));
  late += cast(cast(late, DType::i64) / divisor, DType::f32);
  late = custom({late, sabotage}, [](ComputeContext& c) {
    return c.host({c.input(0), c.input(1)}, {}, DType::f32, copy_or_fail);
  });
  return executor.compile({x, labels, sabotage, divisor, length}, {late, refuses_five_rows},
                          updates);
}

void expect_same_state(const Executor& actual, const Executor& expected) {
  const State state = actual.state();
  for (const auto& [name, value] : expected.state()) {
    EXPECT_TRUE(has_same_bits(state.at(name), value)) << name;
  }
}

TEST(Recovery, ARunWithErrorsHasTheBitsOfOneWithout) {
  const Tensor five_labels = Tensor::zeros({5}, DType::i64);
  const std::vector<std::pair<Batch, std::string>> faults{
      {{.x = counting({4, 2})}, "but was fed f32 (4, 2)"},
      {{.x = counting({4, 3}, DType::f64)}, "but was fed f64"},
      {{.x = {}}, "holds nothing"},
      {{.labels = five_labels}, "cross_entropy: "},
      {{.labels = vector_of({0, 1, 0, 2}, DType::i64)}, "cross_entropy: "},
      {{.divisor = 0}, "by zero"},
      {{.x = counting({5, 3}), .labels = five_labels}, "Mine: not five rows"},
      {{.sabotage = throws_error}, "Mine: as planned"},
      {{.sabotage = throws_standard}, "Mine: as planned"},
      {{.sabotage = throws_number}, "Mine: the callback threw"},
      {{.sabotage = returns_another_shape}, "replaced its output"},
      {{.length = -3}, "broadcast_shape: "},
      {{.length = int64_t{1} << 50}, "out of memory"},
  };
  for (const ExecutorOptions& options : all_options()) {
    SCOPED_TRACE(describe(options));
    Executor troubled(options);
    Executor calm(options);
    const Function troubled_step = training_step(troubled);
    const Function calm_step = training_step(calm);
    Tensors results;
    for (const auto& [batch, message] : faults) {
      SCOPED_TRACE(message);
      const Tensors feeds = batch.feeds();
      EXPECT_ERROR(troubled_step.run(feeds, results), message);
      expect_same_state(troubled, calm);
      troubled_step.run(Batch().feeds(), results);
      EXPECT_TRUE(has_same_bits(results[0], calm_step(Batch().feeds())[0]));
      expect_same_state(troubled, calm);
    }
  }
}

// Each family prepares its kernels in its own way, and none may need memory in proportion for that.
TEST(Recovery, AStepThatIsTooLargeIsAnErrorWhateverItsKernels) {
  const Node count = variable("count", Tensor::zeros({}));
  const Node length = placeholder("length", {}, DType::i64);
  const Node rows = broadcast_shape(given(counting({4})), {length, 4});
  const Node image = reshape(rows, {1, 1, -1, 4});
  const Node square = given(counting({4, 4}));
  const Node large = cumsum(rows, 0);
  const Nodes outputs{
      rows,
      reduce_var(large, 0),
      softmax(rows),
      matmul(rows, square),
      matmul(transpose(large), large),
      gather(square, cast(rows, DType::i64)),
      dropout(rows),
      conv2d(image, given(counting({2, 1, 2, 2}))),
      conv2d(reshape(rows, {1, 2, -1, 2}), given(counting({2, 2, 2, 2}))),
      max_pool2d(image, 2),
  };
  for (const Node& output : outputs) {
    SCOPED_TRACE(output);
    Executor executor;
    const Function step = executor.compile({length}, {output}, {{count, count + 1}});
    EXPECT_ERROR(step({Tensor::full({}, int64_t{1} << 48, DType::i64)}), "out of memory");
    EXPECT_EQ(executor.get(count).item<int>(), 0);
    step({Tensor::full({}, 2, DType::i64)});
    EXPECT_EQ(executor.get(count).item<int>(), 1);
  }
}

TEST(Recovery, AVariableThatCannotBeMadeLeavesTheOthers) {
  const Node small = variable("small", vector_of({1}));
  const Node huge = variable("huge", {int64_t{1} << 50}, init::zeros());
  Executor executor;
  const Function step = executor.compile({}, {}, {{small, small + 1}});
  step();
  EXPECT_ERROR(executor.compile({}, {small + huge}), "out of memory");
  step();
  ASSERT_EQ(executor.state().size(), 1);
  EXPECT_EQ(executor.get(small).item<int>(), 3);
}

}  // namespace
}  // namespace weft
