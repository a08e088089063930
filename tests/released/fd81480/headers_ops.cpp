// The headers of ops/.
#include <weft/ops/activations.h>
#include <weft/ops/arguments.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/attention.h>
#include <weft/ops/broadcast.h>
#include <weft/ops/cast.h>
#include <weft/ops/collectives.h>
#include <weft/ops/concat.h>
#include <weft/ops/convolution.h>
#include <weft/ops/creation.h>
#include <weft/ops/cumulative.h>
#include <weft/ops/dynamic_slice.h>
#include <weft/ops/einsum.h>
#include <weft/ops/gather.h>
#include <weft/ops/logic.h>
#include <weft/ops/losses.h>
#include <weft/ops/math.h>
#include <weft/ops/matmul.h>
#include <weft/ops/normalization.h>
#include <weft/ops/pad.h>
#include <weft/ops/pooling.h>
#include <weft/ops/random.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>
#include <weft/ops/softmax.h>
#include <weft/ops/transpose.h>

#include <cmath>
#include <limits>
#include <variant>

#include "check.h"

namespace released {
namespace {

Node two_by_three() { return node_with({2, 3}, {1, 2, 3, 4, 5, 6}); }

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

void arguments() {
  const Node x = two_by_three();
  CHECK(std::get<Node>(NodeOrNumber(x, kHere).value).is(x) &&
        NodeOrNumber(2, kHere).location.line == kHere.line);
  expect_values(x * Number(2), {2, 3}, {2, 4, 6, 8, 10, 12});
  CHECK(std::get<int64_t>(Size(Dim(3)).value) == 3 && std::get<Node>(Size(x).value).is(x));
  CHECK(Sizes().entries.empty() && Sizes(x.shape()).entries.size() == 2);
  CHECK(Sizes(std::vector<int>{1, 2}).entries.size() == 2 &&
        Sizes(std::vector<Size>{1}).entries.size() == 1);
  CHECK(Axes::all().is_complement() && !Axes(1).is_complement() &&
        Axes(Sizes{0, 1}, true).listed().entries.size() == 2);
  CHECK(Pair(2).width == 2 && Pair(3, 4).height == 3 && Pair(3, 4).width == 4);
  CHECK(std::get<bool>(KeepDims(true).value) &&
        KeepDims(std::vector<bool>{true}).value.index() == 1);
}

void elementwise() {
  const Node a = node_with({2}, {-1.5, 2});
  const Node b = node_with({2}, {0.25, 4});
  expect_values(-a + b * 2 - 1 / b, {2}, {-2, 5.75});
  expect_values(a % 1.25, {2}, {1, 0.75});
  expect_values(node_with({2}, {-7, 7}, kI64) / 2, {2}, {-4, 3}, kI64);
  CHECK_THROWS(evaluate(node_with({1}, {1}, kI64) / node_with({1}, {0}, kI64)));
  Node c = a;
  c += 1;
  c *= b;
  c -= a;
  c /= 2;
  expect_values(c, {2}, {0.6875, 5});
  expect_values(abs(a), {2}, {1.5, 2});
  expect_values(sign(a), {2}, {-1, 1});
  expect_values(square(a), {2}, {2.25, 4});
  expect_values(minimum(a, 0), {2}, {-1.5, 0});
  expect_values(maximum(1, b), {2}, {1, 4});
  expect_values(clip(a, -1, 1), {2}, {-1, 1});

  expect_values(exp(a), {2}, {std::exp(-1.5), std::exp(2)});
  expect_values(expm1(a), {2}, {std::expm1(-1.5), std::expm1(2)});
  expect_values(log(b), {2}, {std::log(0.25), std::log(4)});
  expect_values(log1p(b), {2}, {std::log(1.25), std::log(5)});
  expect_values(sqrt(b), {2}, {0.5, 2});
  expect_values(rsqrt(b), {2}, {2, 0.5});
  expect_values(pow(b, a), {2}, {8, 16});
  expect_values(sin(a), {2}, {std::sin(-1.5), std::sin(2)});
  expect_values(cos(a), {2}, {std::cos(-1.5), std::cos(2)});
  expect_values(tanh(a), {2}, {std::tanh(-1.5), std::tanh(2)});
  expect_values(erf(a), {2}, {std::erf(-1.5), std::erf(2)});
  expect_values(floor(a), {2}, {-2, 2});
  expect_values(ceil(a), {2}, {-1, 2});
  expect_values(cast(a, DType::u8), {2}, {0, 2}, DType::u8);
  expect_values(cast(a, DType::bf16) * 2, {2}, {-3, 4}, DType::bf16);
  expect_values(cast(a, DType::f16) + 1, {2}, {-0.5, 3}, DType::f16);

  expect_values(relu(a), {2}, {0, 2});
  expect_values(leaky_relu(a), {2}, {-0.015, 2});
  expect_values(leaky_relu(a, 0.5), {2}, {-0.75, 2});
  expect_values(sigmoid(a), {2}, {logistic(-1.5), logistic(2)});
  expect_values(softplus(a), {2}, {std::log1p(std::exp(-1.5)), std::log1p(std::exp(2))});
  expect_values(silu(a), {2}, {-1.5 * logistic(-1.5), 2 * logistic(2)});
  expect_values(gelu(a), {2}, {-0.1002108, 1.9544997});
  expect_values(gelu(a, {.approximate = true}), {2}, {-0.1004284, 1.9545977});

  const Node n = node_with({3}, {1, 2, 3});
  expect_values(stack({n == 2, n != 2, (n < 2), n <= 2, (n > 2), n >= 2}), {6, 3},
                {0, 1, 0, 1, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0, 1, 1}, kBool);
  expect_values(stack({!(n > 1), n > 1 && n < 3, n < 2 || n > 2}), {3, 3},
                {1, 0, 0, 0, 1, 0, 1, 0, 1}, kBool);
  expect_values(where(n > 1, n, -1), {3}, {-1, 2, 3});
  using Limits = std::numeric_limits<double>;
  const Node odd = node_with({3}, {Limits::quiet_NaN(), Limits::infinity(), 1});
  expect_values(stack({isnan(odd), isinf(odd), isfinite(odd)}), {3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1},
                kBool);
}

void reductions() {
  const Node x = two_by_three();
  expect_values(reduce_sum(x), {}, {21});
  expect_values(reduce_sum(x, {}), {2, 3}, {1, 2, 3, 4, 5, 6});
  expect_values(reduce_sum(x, 0), {3}, {5, 7, 9});
  expect_values(reduce_sum(x, std::vector<int>{-1}), {2}, {6, 15});
  expect_values(reduce_sum(x, node_with({1}, {1}, kI64)), {2}, {6, 15});
  expect_values(reduce_sum(x, {0, 1}, {.keepdims = {true, false}}), {1}, {21});
  expect_values(reduce_sum(x, {.keepdims = true, .initial = 4, .dtype = kF64}), {1, 1}, {25}, kF64);
  expect_values(reduce_prod(x, Axes::except({0})), {2}, {6, 120});
  expect_values(reduce_max(x, 1, {false, 4, kF64}), {2}, {4, 6}, kF64);
  expect_values(reduce_min(x, Axes::all()), {}, {1});
  expect_values(reduce_any(x > 5, 1), {2}, {0, 1}, kBool);
  expect_values(reduce_all(x > 1, 1), {2}, {0, 1}, kBool);
  expect_values(reduce_mean(x, 1), {2}, {2, 5});
  expect_values(reduce_var(x, 0), {3}, {2.25, 2.25, 2.25});
  expect_values(
      reduce_var(x, {.keepdims = true, .initial = std::nullopt, .dtype = kF64, .ddof = 1}), {1, 1},
      {3.5}, kF64);
  expect_values(reduce_std(x, 1, {false, std::nullopt, std::nullopt, 1}), {2}, {1, 1});
  expect_values(reduce_norm(x), {}, {std::sqrt(91)});
  expect_values(reduce_norm(-x, {.keepdims = true, .initial = 2, .dtype = kF64, .ord = 1}), {1, 1},
                {23}, kF64);
  expect_values(reduce_norm(x, 1, {false, std::nullopt, std::nullopt, 1}), {2}, {6, 15});
  expect_values(reduce_logsumexp(log(x)), {}, {std::log(21)});
  expect_values(argmax(x), {}, {5}, kI64);
  expect_values(argmin(-x, 1, {.keepdims = true}), {2, 1}, {2, 2}, kI64);

  expect_values(cumsum(x), {6}, {1, 3, 6, 10, 15, 21});
  expect_values(cumprod(x), {6}, {1, 2, 6, 24, 120, 720});
  expect_values(cumsum(x, 1, {.exclusive = true, .reverse = true, .dtype = kF64}), {2, 3},
                {5, 3, 0, 11, 6, 0}, kF64);
  expect_values(cumprod(x, 1, {true, false, kF64}), {2, 3}, {1, 1, 2, 1, 4, 20}, kF64);
  expect_values(softmax(log(x)), {2, 3}, {1. / 6, 2. / 6, 3. / 6, 4. / 15, 5. / 15, 6. / 15});
  expect_values(exp(log_softmax(log(x), 0)), {2, 3},
                {1. / 5, 2. / 7, 3. / 9, 4. / 5, 5. / 7, 6. / 9});
}

void rearranging() {
  const Node x = two_by_three();
  const Node v = node_with({3}, {1, 2, 3});
  const Numbers same = {1, 2, 3, 4, 5, 6};
  const Numbers turned = {1, 4, 2, 5, 3, 6};
  expect_values(dim(x, -1), {}, {3}, kI64);
  expect_values(shape_of(x), {2}, {2, 3}, kI64);
  expect_values(reshape(x, {dim(x, 1), -1}), {3, 2}, same);
  expect_values(flatten(x), {6}, same);
  expect_values(unflatten(x, 1, {1, -1}), {2, 1, 3}, same);
  const Node wide = expand_dims(x, {0, 2});
  expect_values(wide, {1, 2, 1, 3}, same);
  expect_values(flatten(wide, 1, 2), {1, 2, 3}, same);
  expect_values(squeeze(wide), {2, 3}, same);
  expect_values(squeeze(wide, 2), {1, 2, 3}, same);
  expect_values(transpose(x), {3, 2}, turned);
  expect_values(transpose(wide, {3, 0, 1, 2}), {3, 1, 2, 1}, turned);
  expect_values(swapaxes(wide, 1, 3), {1, 3, 1, 2}, turned);
  expect_values(moveaxis(wide, 1, 3), {1, 1, 3, 2}, turned);
  expect_values(broadcast_shape(v, shape_of(x)), {2, 3}, {1, 2, 3, 1, 2, 3});
  expect_values(broadcast_shape(v, {3, 2}, {1}), {3, 2}, {1, 1, 2, 2, 3, 3});
  expect_values(sum_to_shape(x, {2, 1}), {2, 1}, {6, 15});
  expect_values(tile(v, {2}), {6}, {1, 2, 3, 1, 2, 3});
  expect_values(slice(v, 0, -2, 99), {2}, {2, 3});
  expect_values(slice(x, 1, 0, 3, 2), {2, 2}, {1, 3, 4, 6});
  expect_values(flip(v, 0), {3}, {3, 2, 1});
  expect_values(concat({v, v + 3}, 0, kHere), {6}, same);
  expect_values(stack({v, v + 3}, 1, kHere), {3, 2}, turned);
  expect_values(split(x, 2).at(1), {1, 3}, {4, 5, 6});
  expect_values(split(x, 3, 1).at(2), {2, 1}, {3, 6});
  expect_values(split_sizes(x, {1, 2}, 1).at(1), {2, 2}, {2, 3, 5, 6});

  expect_values(pad(v, {{.before = 1, .after = 2}}), {6}, {0, 1, 2, 3, 0, 0});
  expect_values(pad(v, {{0, 1}}, {.value = 9, .mode = PadMode::constant}), {4}, {1, 2, 3, 9});
  expect_values(pad(v, {{2, 0}}, {0, PadMode::edge}), {5}, {1, 1, 1, 2, 3});
  expect_values(pad(v, {{2, 0}}, {.mode = PadMode::reflect}), {5}, {3, 2, 1, 2, 3});
  expect_values(pad(v, {{2, 0}}, {.mode = PadMode::symmetric}), {5}, {2, 1, 1, 2, 3});
  expect_values(pad(v, {{2, 0}}, {.mode = PadMode::wrap}), {5}, {2, 3, 1, 2, 3});

  expect_values(full({2}, 7), {2}, {7, 7});
  expect_values(full({1}, 7, kI64, kHere), {1}, {7}, kI64);
  expect_values(stack({full_like(v, 4), zeros_like(v), ones_like(v)}), {3, 3},
                {4, 4, 4, 0, 0, 0, 1, 1, 1});
  expect_values(arange(3, kHere), {3}, {0, 1, 2}, kI64);
  expect_values(arange(1, 6, 2, kHere), {3}, {1, 3, 5}, kI64);
  expect_values(tril(x), {2, 3}, {1, 0, 0, 4, 5, 0});
  expect_values(triu(x, 1), {2, 3}, {0, 2, 3, 0, 0, 6});
}

void indexing() {
  const Node x = two_by_three();
  const Node one = node_with({}, {1}, kI64);
  const Node rows = node_with({2}, {1, 1}, kI64);
  const Node columns = node_with({2, 1}, {2, 0}, kI64);
  const Node column = node_with({2, 1}, {10, 20});
  expect_values(gather(x, one), {3}, {4, 5, 6});
  expect_values(gather(x, -one, 1), {2}, {3, 6});
  CHECK_THROWS(evaluate(gather(x, one + 1)));
  expect_values(embedding(rows, x), {2, 3}, {4, 5, 6, 4, 5, 6});
  expect_values(take_along_axis(x, columns, 1), {2, 1}, {3, 4});
  expect_values(scatter_add(x, rows, column), {2, 3}, {1, 2, 3, 34, 35, 36});
  expect_values(scatter_add(x, rows, column, 1), {2, 3}, {1, 22, 3, 4, 45, 6});
  expect_values(scatter_add_along_axis(x, columns, column, 1), {2, 3}, {1, 2, 13, 24, 5, 6});
  expect_values(one_hot(one, 3), {3}, {0, 1, 0}, kI64);
  expect_values(one_hot(one, 2, {.dtype = DType::f32}), {2}, {0, 1});
  expect_values(dynamic_slice(x, 1, one, 2), {2, 2}, {2, 3, 5, 6});
  expect_values(dynamic_update_slice(x, column, 1, one), {2, 3}, {1, 10, 3, 4, 20, 6});
}

void products_and_windows() {
  const Node x = two_by_three();
  expect_values(matmul(x, transpose(x)), {2, 2}, {14, 32, 32, 77});
  expect_values(einsum("ij,ij->i", {x, x}, kHere), {2}, {14, 77});
  CHECK_THROWS(matmul(x, x));

  const Node line = node_with({1, 1, 5}, {1, 2, 3, 4, 5});
  const Node taps = node_with({1, 1, 2}, {1, 10});
  const Node channels = reshape(x, {1, 2, 3});
  const Node gains = node_with({2, 1, 1}, {1, 10});
  const Node image = reshape(x, {1, 1, 2, 3});
  const Node window = reshape(taps, {1, 1, 1, 2});
  expect_values(conv1d(line, taps), {1, 1, 4}, {21, 32, 43, 54});
  expect_values(conv1d(line, taps, {.stride = 2, .padding = 1, .dilation = 2, .groups = 1}),
                {1, 1, 3}, {20, 42, 4});
  expect_values(conv1d(channels, gains, ConvOptions<int64_t>{2, 0, 1, 2}), {1, 2, 2},
                {1, 3, 40, 60});
  expect_values(conv2d(image, window, {.stride = 2, .padding = {0, 1}}), {1, 1, 1, 2}, {10, 32});
  expect_values(
      conv_transpose1d(
          taps, taps, {.stride = 3, .padding = 1, .output_padding = 1, .groups = 1, .dilation = 2}),
      {1, 1, 5}, {0, 10, 10, 0, 100});
  expect_values(conv_transpose1d(channels, gains, ConvTransposeOptions<int64_t>{1, 0, 0, 2, 1}),
                {1, 2, 3}, {1, 2, 3, 40, 50, 60});
  expect_values(conv_transpose2d(image, window), {1, 1, 2, 4}, {1, 12, 23, 30, 4, 45, 56, 60});

  expect_values(max_pool1d(line, 2), {1, 1, 2}, {2, 4});
  expect_values(max_pool1d(line, 2, {.stride = 3, .padding = 1, .dilation = 2, .ceil_mode = false}),
                {1, 1, 2}, {2, 5});
  expect_values(max_pool2d(image, 2, MaxPoolOptions<Pair>{0, 0, 1, true}), {1, 1, 1, 2}, {5, 6});
  expect_values(avg_pool1d(line, 2, {.padding = 1}), {1, 1, 3}, {0.5, 2.5, 4.5});
  expect_values(
      avg_pool1d(line, 2,
                 {.stride = 3, .padding = 1, .ceil_mode = false, .count_include_pad = false}),
      {1, 1, 2}, {1, 3.5});
  expect_values(avg_pool2d(image, {1, 2}, AvgPoolOptions<Pair>{0, 0, true, false}), {1, 1, 2, 2},
                {1.5, 3, 4.5, 6});
}

void networks() {
  const Node x = node_with({2, 2}, {1, 7, 7, 1});
  const Node gain = node_with({2}, {1, 2});
  const Node bias = node_with({2}, {10, 20});
  expect_values(layer_norm(x), {2, 2}, {-1, 1, 1, -1});
  expect_values(layer_norm(x, gain, bias, {.eps = 16}), {2, 2}, {9.4, 21.2, 10.6, 18.8});
  expect_values(rms_norm(x), {2, 2}, {0.2, 1.4, 1.4, 0.2});
  expect_values(rms_norm(x, gain, NormalizationOptions{75}), {2, 2}, {0.1, 1.4, 0.7, 0.2});
  expect_values(batch_norm(x, {}, {}), {2, 2}, {-1, 1, 1, -1});
  expect_values(batch_norm(x, gain, node_with({2}, {3, 24}), gain, bias, {.eps = 1}), {2, 2},
                {10, 22, 13, 19.6});

  const Node q = node_with({1, 1, 2, 1}, {1, 1});
  const Node k = node_with({1, 1, 2, 1}, {0, std::log(3)});
  const Node v = node_with({1, 1, 2, 1}, {10, 20});
  expect_values(attention(q, k, v), {1, 1, 2, 1}, {17.5, 17.5});
  expect_values(attention(q, k, v, {.mask = {}, .causal = true, .scale = 2}), {1, 1, 2, 1},
                {10, 19});
  expect_values(attention(q, k, v, {.mask = x > 1}), {1, 1, 2, 1}, {20, 10});
  expect_values(attention(q, k, v, AttentionOptions{log(x), false, 0}), {1, 1, 2, 1},
                {18.75, 11.25});
}

void losses() {
  const double ln2 = std::log(2);
  const Node logits = log(node_with({2, 3}, {1, 1, 2, 2, 1, 1}));
  const Node labels = node_with({2}, {2, 1}, kI64);
  expect_values(cross_entropy(logits, labels), {}, {1.5 * ln2});
  expect_values(
      cross_entropy(logits, labels,
                    {.ignore_index = 1, .label_smoothing = 0.3, .reduction = LossReduction::none}),
      {2}, {1.2 * ln2, 0});
  expect_values(cross_entropy(logits, labels, {-100, 0, LossReduction::sum}), {}, {3 * ln2});

  const Node guess = node_with({2}, {1, 4});
  const Node target = node_with({2}, {0, 1});
  expect_values(mse_loss(guess, target), {}, {5});
  expect_values(l1_loss(guess, target, {.reduction = LossReduction::sum}), {}, {4});
  expect_values(huber_loss(guess, target), {}, {1.5});
  expect_values(huber_loss(guess, target, {.delta = 2, .reduction = LossReduction::none}), {2},
                {0.5, 4});
  expect_values(huber_loss(guess, target, {2, LossReduction::mean}), {}, {2.25});

  const Node chances = node_with({2}, {0.5, 0.25});
  const Node zeros = zeros_like(guess);
  expect_values(binary_cross_entropy(chances, target), {}, {1.5 * ln2});
  expect_values(
      binary_cross_entropy(chances, target, {.weight = guess, .reduction = LossReduction::none}),
      {2}, {ln2, 8 * ln2});
  expect_values(binary_cross_entropy(chances, target, {guess, LossReduction::sum}), {}, {9 * ln2});
  expect_values(binary_cross_entropy_with_logits(zeros, target), {}, {ln2});
  expect_values(binary_cross_entropy_with_logits(
                    zeros, target,
                    {.weight = guess, .pos_weight = chances, .reduction = LossReduction::none}),
                {2}, {ln2, ln2});
  expect_values(binary_cross_entropy_with_logits(zeros, target, {guess, {}, LossReduction::sum}),
                {}, {5 * ln2});
}

// The bounds are many standard errors wide, so any draws will do.
bool has_moments(const Node& draws, double mean, double variance) {
  const Node wide = cast(draws, kF64);
  return std::abs(evaluate(reduce_mean(wide)).item<double>() - mean) < 0.1 * std::sqrt(variance) &&
         std::abs(evaluate(reduce_var(wide)).item<double>() / variance - 1) < 0.15;
}

bool draws_from(const Node& draws, const char* stream) {
  Executor executor;
  executor.compile({}, {draws});
  return executor.state().contains(stream);
}

void randomness() {
  const Node flat = random_uniform({10000}, {.dtype = kF64, .stream = "a"}, kHere);
  CHECK(flat.dtype() == kF64 && has_moments(flat, 0.5, 1. / 12) && draws_from(flat, "random.a"));
  CHECK(has_moments(random_normal({10000}), 0, 1) &&
        draws_from(random_normal({1}, {kF64, "b"}, kHere), "random.b"));
  const Node dice = randint(1, 7, {10000}, {.dtype = DType::i32, .stream = "c"}, kHere);
  CHECK(dice.dtype() == DType::i32 && has_moments(dice, 3.5, 35. / 12) &&
        draws_from(dice, "random.c"));
  CHECK(randint(0, 2, {1}).dtype() == kI64 &&
        draws_from(randint(0, 2, {1}, {kI64, "d"}), "random.d"));

  const Node ones = full({10000}, 1);
  const Node thinned = dropout(ones, 0.75, {.training = true, .stream = "e"});
  CHECK(has_moments(thinned, 1, 3) && draws_from(thinned, "random.e"));
  CHECK(has_moments(dropout(ones), 1, 1) && draws_from(dropout(ones), "random.default"));
  expect_values(reduce_min(dropout(ones, 0.5, {false, "f"})), {}, {1});
}

void collectives() {
  const Node x = node_with({2}, {1, 2});
  expect_values(all_reduce(x), {2}, {1, 2});
  expect_values(all_reduce({x, -x}, {.bucket_bytes = 4}, kHere).at(1), {2}, {-1, -2});
  expect_values(broadcast(x) + broadcast(x, 0), {2}, {2, 4});
  expect_values(stack({process_rank(), process_count(), process_rank(kHere), process_count(kHere)}),
                {4}, {0, 1, 0, 1}, kI64);
}

}  // namespace

void run_ops() {
  arguments();
  elementwise();
  reductions();
  rearranging();
  indexing();
  products_and_windows();
  networks();
  losses();
  randomness();
  collectives();
}

}  // namespace released
