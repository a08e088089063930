// The headers of nn/.
#include <weft/nn/accumulation.h>
#include <weft/nn/clipping.h>
#include <weft/nn/conv.h>
#include <weft/nn/data_parallel.h>
#include <weft/nn/dropout.h>
#include <weft/nn/embedding.h>
#include <weft/nn/init.h>
#include <weft/nn/linear.h>
#include <weft/nn/lstm.h>
#include <weft/nn/multihead_attention.h>
#include <weft/nn/norms.h>
#include <weft/nn/optimizer.h>
#include <weft/nn/optimizers.h>
#include <weft/nn/pass.h>
#include <weft/nn/schedules.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/reductions.h>

#include <cmath>
#include <type_traits>
#include <utility>

#include "check.h"

namespace released {
namespace {

bool is_frozen(const Node& y) { return !variables(y).empty() && trainable_variables(y).empty(); }

// The bounds are many standard errors wide, so any draws will do.
bool draws_with(const Initializer& initializer, double mean, double variance) {
  const Node w = variable("w", {300, 100}, initializer);
  return std::abs(evaluate(reduce_mean(w)).item<double>() - mean) < 0.1 * std::sqrt(variance) &&
         std::abs(evaluate(reduce_var(w)).item<double>() / variance - 1) < 0.1;
}

void initializers() {
  expect_values(init::constant(2.5)({2}, kF64, 0), {2}, {2.5, 2.5}, kF64);
  expect_values(init::zeros()({1}, kF32, 0), {1}, {0});
  expect_values(init::ones()({1}, kF32, 0), {1}, {1});
  CHECK(draws_with(init::uniform(1, 7), 4, 3));
  CHECK(draws_with(init::normal(), 0, 1) && draws_with(init::normal(5, 2), 5, 4));
  CHECK(draws_with(init::xavier_uniform(), 0, 0.005) &&
        draws_with(init::xavier_uniform(3), 0, 0.045));
  CHECK(draws_with(init::xavier_normal(), 0, 0.005) &&
        draws_with(init::xavier_normal(3), 0, 0.045));
  CHECK(draws_with(init::kaiming_uniform(), 0, 0.02) &&
        draws_with(init::kaiming_normal(), 0, 0.02));
}

void linear_layers() {
  const Initializer one = init::ones();
  const Initializer two = init::constant(2);
  const Node x = node_with({1, 2}, {1, 3}, kF64);
  const nn::Linear linear(
      "fc", 2, 3,
      {.bias = true, .dtype = kF64, .trainable = false, .weight_init = two, .bias_init = one},
      kHere);
  expect_values(linear(x), {1, 3}, {9, 9, 9}, kF64);
  CHECK(is_frozen(linear(x)) && linear.weight.shape() == Shape{3, 2});
  CHECK(name_of(linear.weight) == "fc.weight" && name_of(linear.bias) == "fc.bias");
  expect_values(nn::Linear("fc", 2, 1, nn::LinearOptions{false, kF64, true, two, one})(x), {1, 1},
                {8}, kF64);

  const nn::Embedding table("table", 3, 2, {.dtype = kF64, .trainable = false, .weight_init = two},
                            kHere);
  expect_values(table(node_with({1}, {2}, DType::i64)), {1, 2}, {2, 2}, kF64);
  CHECK(is_frozen(table.weight) && name_of(table.weight) == "table.weight");
  expect_values(nn::Embedding("e", 1, 1, nn::EmbeddingOptions{kF32, true, two}).weight, {1, 1},
                {2});

  const Node line = node_with({1, 1, 5}, {1, 2, 3, 4, 5}, kF64);
  const nn::Conv1d conv("conv", 1, 1, 2,
                        {.stride = 2,
                         .padding = 1,
                         .dilation = 2,
                         .groups = 1,
                         .bias = true,
                         .dtype = kF64,
                         .trainable = false,
                         .weight_init = two,
                         .bias_init = one,
                         .output_padding = 0},
                        kHere);
  expect_values(conv(line), {1, 1, 3}, {5, 13, 9}, kF64);
  CHECK(is_frozen(conv(line)) && name_of(conv.weight) == "conv.weight" &&
        name_of(conv.bias) == "conv.bias");
  const nn::ConvLayerOptions<int64_t> spread{2, 0, 1, 1, false, kF64, true, two, one, 1};
  expect_values(nn::ConvTranspose1d("up", 1, 1, 1, spread)(node_with({1, 1, 2}, {1, 3}, kF64)),
                {1, 1, 4}, {2, 0, 6, 0}, kF64);
  const Node image = node_with({1, 2, 1, 2}, {1, 2, 3, 4});
  const nn::ConvLayerOptions<Pair> grouped{.groups = 2, .bias = false, .weight_init = one};
  expect_values(nn::Conv2d("c", 2, 2, {1, 2}, grouped)(image), {1, 2, 1, 1}, {3, 7});
  expect_values(nn::ConvTranspose2d("t", 2, 2, {1, 2}, grouped)(image), {1, 2, 1, 3},
                {1, 3, 2, 3, 7, 4});
  static_assert(std::is_same_v<nn::Conv<Pair, false>, nn::Conv2d>);
}

void sequence_layers() {
  const Initializer one = init::ones();
  const nn::LstmCell cell("cell", 1, 1,
                          {.bias = true,
                           .dtype = kF64,
                           .trainable = false,
                           .weight_init = one,
                           .bias_init = init::constant(0.25)},
                          kHere);
  const Node x = node_with({1, 1}, {0.5}, kF64);
  const double gate = 1 / (1 + std::exp(-1));
  const nn::LstmState first = cell(x);
  expect_values(first.c, {1, 1}, {gate * std::tanh(1)}, kF64);
  expect_values(first.h, {1, 1}, {gate * std::tanh(gate * std::tanh(1))}, kF64);
  expect_values(cell(x, {.h = -2 * x, .c = 8 * x}).c, {1, 1}, {2}, kF64);
  expect_values(cell(x, {-2 * x, 8 * x}).h, {1, 1}, {0.5 * std::tanh(2)}, kF64);
  CHECK(name_of(cell.weight_ih) == "cell.weight_ih" && name_of(cell.weight_hh) == "cell.weight_hh");
  CHECK(name_of(cell.bias_ih) == "cell.bias_ih" && name_of(cell.bias_hh) == "cell.bias_hh" &&
        is_frozen(first.h));
  CHECK(!nn::LstmCell("plain", 1, 1, nn::LstmCellOptions{false, kF32, true, one, one})
             .bias_ih.has_value());

  // With weights of 1, each head's query, key and value is the token's sum: 0, then 1.
  const nn::MultiheadAttention heads("heads", 2, 2,
                                     {.weight_init = one, .bias_init = init::zeros()}, kHere);
  const Node tokens = node_with({1, 2, 2}, {0, 0, 0.25, 0.75});
  expect_values(heads(tokens), {1, 2, 2}, {1, 1, 2 * gate, 2 * gate});
  expect_values(heads(tokens, {.causal = true}), {1, 2, 2}, {0, 0, 2 * gate, 2 * gate});
  expect_values(heads(tokens, 0 * tokens, 3 * tokens, {.causal = true}), {1, 2, 2}, {0, 0, 3, 3});
  CHECK(name_of(heads.in_proj_weight) == "heads.in_proj_weight" &&
        name_of(heads.in_proj_bias) == "heads.in_proj_bias");
  CHECK(name_of(heads.out_proj.weight) == "heads.out_proj.weight");
}

void norms_and_passes() {
  const Node x = node_with({2, 2}, {1, 7, 7, 1}, kF64);
  const nn::LayerNorm layer(
      "ln", 2, {.eps = 16, .affine = true, .bias = true, .dtype = kF64, .trainable = false}, kHere);
  expect_values(layer(x), {2, 2}, {-0.6, 0.6, 0.6, -0.6}, kF64);
  CHECK(name_of(layer.weight) == "ln.weight" && name_of(layer.bias) == "ln.bias" &&
        is_frozen(layer(x)));
  const nn::LayerNorm whole("whole", Shape{2, 2},
                            nn::NormLayerOptions{1e-5, true, false, kF64, true}, kHere);
  expect_values(whole(x), {2, 2}, {-1, 1, 1, -1}, kF64);
  CHECK(whole.weight.shape() == Shape{2, 2} && !whole.bias.has_value());
  const nn::RmsNorm rms("rms", 2, {.dtype = kF64}, kHere);
  expect_values(rms(x), {2, 2}, {0.2, 1.4, 1.4, 0.2}, kF64);
  CHECK(name_of(rms.weight) == "rms.weight" &&
        !nn::RmsNorm("bare", 2, {.affine = false}).weight.has_value());

  const nn::BatchNorm norm(
      "bn", 2, {.eps = 16, .momentum = 0.5, .affine = true, .dtype = kF64, .trainable = false},
      kHere);
  nn::Pass training{.training = true, .updates = {}};
  const Node y = norm(x, training);
  const Node calls = variable("calls", tensor_with({}, {1}));
  training.update(calls, [](const Node& old) { return old + 1; });
  training.update(calls, [](const Node& old) { return old * 5; });
  Executor executor;
  expect_values(executor.compile({}, {y}, training.updates)()[0], {2, 2}, {-0.6, 0.6, 0.6, -0.6},
                kF64);
  expect_values(executor.get(calls), {}, {10});
  expect_values(executor.get(norm.running_mean), {2}, {2, 2}, kF64);
  expect_values(executor.get(norm.running_var), {2}, {9.5, 9.5}, kF64);
  expect_values(executor.get(norm.num_batches_tracked), {}, {1}, DType::i64);
  CHECK(name_of(norm.weight) == "bn.weight" && name_of(norm.bias) == "bn.bias" && is_frozen(y));
  nn::Pass inference{false, {}};
  expect_values(executor.evaluate(norm(x, inference) * std::sqrt(25.5)), {2, 2}, {-1, 5, 5, -1},
                kF64);
  CHECK(inference.updates.empty());
  CHECK(!nn::BatchNorm("bare", 2, nn::BatchNormOptions{1e-5, 0.1, false, kF32, true})
             .weight.has_value());

  const nn::Dropout drop("drop", 0.75);
  CHECK(drop.name == "drop" && is_near(drop.p, 0.75) && is_near(nn::Dropout("half").p, 0.5));
  const Node ones = constant(Tensor::full({1000}, 1));
  expect_values(reduce_max(drop(ones, training)), {}, {4});
  expect_values(reduce_max(drop(ones, inference)), {}, {1});
}

// The state after two steps on w^2 / 2 from w = 2, where the gradient is w.
State two_steps(const Optimizer& optimizer) {
  const Node w = variable("w", tensor_with({}, {2}, kF64));
  Executor executor;
  const Function step = executor.compile({}, {}, optimizer.minimize(w * w / 2));
  step();
  step();
  return executor.state();
}

void expect_weight(const Optimizer& optimizer, double weight, const char* slot,
                   SourceLocation at = SourceLocation::here()) {
  const State state = two_steps(optimizer);
  expect_values(state.at("w"), {}, {weight}, kF64, at);
  record(state.contains(slot), slot, at.file, at.line);
}

// Steps by the running sum of the gradients, from 1, over the number of the step.
class Averaging final : public Optimizer {
 public:
  explicit Averaging(LearningRate rate) : Optimizer("mine", std::move(rate)) {}

 private:
  Node new_weight(Step& step) const override {
    CHECK(name_of(step.variable()) == "w");
    const Node sum = step.advance(
        "sum", [&](const Node& old) { return old + step.gradient(); }, 1);
    return step.weight() - step.narrow(step.rate() / step.number()) * sum;
  }
};

// The weights follow from PyTorch's formulas, and Lamb's from its paper's.
void optimizers() {
  expect_weight(Sgd(), 1.996002, "sgd.step.w");
  const SgdOptions sgd{
      .learning_rate = 0.1, .momentum = 0.5, .nesterov = true, .weight_decay = 0.2, .name = "o"};
  expect_weight(Sgd(sgd), 1.2848, "o.momentum_buffer.w");
  expect_weight(Sgd({0.1, 0.5, true, 0.2, "o"}), 1.2848, "o.momentum_buffer.w");

  expect_weight(AdaGrad(), 1.982947, "adagrad.sum.w");
  const AdaGradOptions adagrad{
      .learning_rate = 0.1, .eps = 0.3, .initial_accumulator = 4, .weight_decay = 0.2, .name = "o"};
  expect_weight(AdaGrad(adagrad), 1.874622, "o.sum.w");
  expect_weight(AdaGrad({0.1, 0.3, 4, 0.2, "o"}), 1.874622, "o.sum.w");

  expect_weight(RmsProp(), 1.830943, "rmsprop.square_avg.w");
  const RmsPropOptions rmsprop{.learning_rate = 0.1,
                               .alpha = 0.6,
                               .eps = 0.3,
                               .weight_decay = 0.2,
                               .momentum = 0.5,
                               .centered = true,
                               .name = "o"};
  expect_weight(RmsProp(rmsprop), 1.598124, "o.grad_avg.w");
  expect_weight(RmsProp({0.1, 0.6, 0.3, 0.2, 0.5, true, "o"}), 1.598124, "o.grad_avg.w");

  expect_weight(Adam(), 1.998, "adam.exp_avg.w");
  const AdamOptions adam{.learning_rate = 0.8,
                         .beta1 = 0.5,
                         .beta2 = 0.1,
                         .eps = 0.3,
                         .weight_decay = 0.2,
                         .amsgrad = true,
                         .name = "o"};
  expect_weight(Adam(adam), 0.7229255, "o.max_exp_avg_sq.w");
  expect_weight(Adam({0.8, 0.5, 0.1, 0.3, 0.2, true, "o"}), 0.7229255, "o.max_exp_avg_sq.w");

  expect_weight(AdamW({.learning_rate = 0.5}), 0.9915746, "adamw.exp_avg_sq.w");
  const AdamWOptions adamw{.learning_rate = 0.8,
                           .beta1 = 0.5,
                           .beta2 = 0.1,
                           .eps = 0.3,
                           .weight_decay = 0.2,
                           .amsgrad = true,
                           .name = "o"};
  expect_weight(AdamW(adamw), 0.3473077, "o.max_exp_avg_sq.w");
  expect_weight(AdamW({0.8, 0.5, 0.1, 0.3, 0.2, true, "o"}), 0.3473077, "o.max_exp_avg_sq.w");

  // A single weight moves by the rate times its size, so the other options show in the state.
  expect_weight(Lamb(), 1.996002, "lamb.exp_avg.w");
  const LambOptions lamb{.learning_rate = 0.1,
                         .beta1 = 0.5,
                         .beta2 = 0.1,
                         .eps = 0.3,
                         .weight_decay = 0.2,
                         .name = "o"};
  expect_weight(Lamb(lamb), 1.62, "o.exp_avg_sq.w");
  expect_values(two_steps(Lamb({0.1, 0.5, 0.1, 0.3, 0.2, "o"})).at("o.exp_avg.w"), {}, {1.4}, kF64);

  expect_weight(Averaging(0.1), 1.465, "mine.sum.w");
  expect_weight(Sgd({.learning_rate = node_with({}, {0.5})}), 0.5, "w");
  expect_weight(Sgd({.learning_rate = [](const Node& k) { return 0.5 / (k + 1); }}), 0.75, "w");
  const PerVariable by_name = [](const Node& w) { return name_of(w) == "w" ? 1.0 : 0.0; };
  expect_weight(Sgd({.learning_rate = 0.25, .weight_decay = by_name}), 0.5, "w");
  CHECK(is_near(PerVariable(0.5).of(node_with({}, {0})), 0.5));
}

double rate_at(const Schedule& rate, double step) {
  return evaluate(LearningRate(rate).at(node_with({}, {step}, kF64))).item<double>();
}

void schedules() {
  CHECK(is_near(rate_at(schedule::constant(0.5, kHere), 9), 0.5));
  CHECK(is_near(rate_at(schedule::step(1, 2), 3), 0.1) &&
        is_near(rate_at(schedule::step(1, 2, 0.5, kHere), 5), 0.25));
  CHECK(is_near(rate_at(schedule::exponential(2, 0.5, kHere), 3), 0.25));
  CHECK(is_near(rate_at(schedule::warmup_cosine(1, 4, 8), 1), 0.25));
  const Schedule cosine =
      schedule::warmup_cosine(1, 4, 8, {.initial_rate = 0.2, .final_rate = 0.5}, kHere);
  CHECK(is_near(rate_at(cosine, 2), 0.6) && is_near(rate_at(cosine, 6), 0.75));
  CHECK(is_near(rate_at(schedule::warmup_cosine(1, 4, 8, {0.2, 0.5}), 99), 0.5));
}

void steps() {
  const Node x = placeholder("x", {});
  const Node w = variable("w", tensor_with({}, {0}));
  const Node loss = w * x;
  const Sgd sgd({.learning_rate = 1});
  // The weight after a call with the gradient 2 and one with 6.
  const auto after = [&](const Updates& updates) {
    Executor executor;
    const Function step = executor.compile({x}, {loss}, updates);
    step({tensor_with({}, {2})});
    step({tensor_with({}, {6})});
    return executor.get(w);
  };
  expect_values(after(sgd.minimize(loss + variable("other", tensor_with({}, {0})), {w})), {}, {-8});
  expect_values(after(sgd.apply({w}, {-x}, kHere)), {}, {8});

  const std::vector<Node> pair{node_with({}, {3}), node_with({1}, {4})};
  expect_values(global_norm(pair, kHere), {}, {5});
  expect_values(clip_by_global_norm(pair, 1, kHere).at(1), {1}, {0.8});
  expect_values(clip_by_global_norm(pair, 10).at(0), {}, {3});

  const GradientAccumulator accumulator({.batches = 2, .name = "sums"}, kHere);
  expect_values(after(accumulator.minimize(sgd, loss)), {}, {-4});
  expect_values(after(accumulator.minimize(sgd, loss, x)), {}, {-5});
  const GradientAccumulator::Step twice = [&](const std::vector<Node>& mean) {
    return sgd.apply({w}, {2 * mean[0]});
  };
  expect_values(after(accumulator.apply({w}, {x}, twice, 1, kHere)), {}, {-8});
  Executor executor;
  executor.compile({x}, {},
                   GradientAccumulator(AccumulatorOptions{3, "three"}).minimize(sgd, loss))(
      {tensor_with({}, {2})});
  expect_values(executor.state().at("three.sum.w"), {}, {2});

  const DataParallel parallel(4, {.bucket_bytes = 1024});
  expect_values(parallel.mean(pair[0]), {}, {3});
  expect_values(after(sgd.apply({w}, parallel.gradients(loss, {w}))), {}, {-8});
  expect_values(after(DataParallel(4).minimize(sgd, loss)), {}, {-8});
}

}  // namespace

void run_nn() {
  initializers();
  linear_layers();
  sequence_layers();
  norms_and_passes();
  optimizers();
  schedules();
  steps();
}

}  // namespace released
