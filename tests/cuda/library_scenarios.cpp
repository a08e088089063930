// What cuDNN and cuBLASLt take, in the forms that reach them in different ways.
#include "cuda/scenarios.h"

namespace weft {
namespace {

// A few roundings to bf16, which the two devices make in different places.
constexpr double kFewHalfRoundings = 2e-2;

void append(Nodes& all, const Nodes& more) { all.insert(all.end(), more.begin(), more.end()); }

Nodes half_attention() {
  Nodes all;
  const Node joined = data({2, 5, 6, 8}, DType::bf16);
  const Nodes qkv = split(swapaxes(joined, 1, 2), 3, 1);
  append(all, with_gradients(attention(qkv[0], qkv[1], qkv[2], {.causal = true}), {joined}));
  // Shared keys, more keys than queries, and values of another width.
  const Nodes x{data({2, 4, 3, 8}, DType::bf16), data({2, 2, 7, 8}, DType::bf16),
                data({2, 2, 7, 16}, DType::bf16)};
  append(all, with_gradients(attention(x[0], x[1], x[2], {.causal = true, .scale = 0.5}), x));
  // Operands that are turned, or that start at an odd place.
  const Nodes y{data({8, 4}, DType::f16), data({5, 9}, DType::f16)};
  const Node keys = slice(y[1], 1, 1, 9);
  append(all, with_gradients(attention(transpose(y[0]), keys, keys), y));
  all.push_back(attention(slice(x[0], 2, 0, 1), x[1], x[2], {.causal = true}));
  return all;
}

Nodes second_derivatives() {
  const Node q = data({1, 4, 8}, DType::bf16);
  const Node images = data({1, 2, 4, 4});
  const Node weight = data({2, 2, 3, 3});
  const Node convolved = tanh(conv2d(images, weight, {.padding = 1}));
  return {derivative(square(derivative(attention(q, q, q), q)), q) / 16,
          derivative(square(derivative(convolved, images)), weight) / 16};
}

Nodes half_convolutions() {
  const Nodes x{data({3, 3, 8, 8}, DType::bf16), data({8, 3, 3, 3}, DType::bf16, -0.3, 0.3),
                data({8, 8, 1, 1}, DType::bf16, -0.3, 0.3)};
  const Node pooled =
      avg_pool2d(conv2d(x[0], x[1], {.padding = 1}), 3, {.stride = 2, .padding = 1});
  return with_gradients(conv2d(pooled, x[2], {.stride = 2}), x);
}

Nodes epilogues(DType dtype) {
  const Node x = data({2, 5, 16}, dtype);
  const Node bias = data({8}, dtype);
  Nodes all;
  const auto product = [&] {
    return matmul(x, data({16, 8}, dtype, -0.5, 0.5 + 0.01 * all.size()));
  };
  all.push_back(product() + bias);
  all.push_back(relu(product()));
  all.push_back(gelu(product() + bias, {.approximate = true}));
  all.push_back(relu(product() + slice(data({9}, dtype), 0, 1, 9)));
  // The value before the activation is needed too.
  append(all, with_gradients(gelu(product() + bias, {.approximate = true}), {x}));
  all.push_back(relu(matmul(x * given({kNan}, dtype), data({16, 8}, dtype)) + bias));
  return all;
}

// 67 words, which no tensor core likes.
Nodes odd_vocabulary() {
  const Nodes x{data({2, 33, 65}, DType::bf16), data({67, 65}, DType::bf16, -0.3, 0.3)};
  const Node logits = matmul(x[0], transpose(x[1]));
  const Node loss = cross_entropy(cast(logits, DType::f32), data({2, 33}, DType::i64, 0, 67),
                                  {.reduction = LossReduction::sum});
  Nodes all = gradients(loss, x);
  append(all,
         {loss, logits, matmul(cast(x[0], DType::f32), transpose(cast(x[1] * 2, DType::f32)))});
  return all;
}

// The host evaluates sizes, and has no cuDNN.
Nodes size_from_a_convolution() {
  const Node ones = constant(Tensor::full({1, 1, 2, 2}, 1));
  return {arange(cast(reduce_sum(conv2d(ones, ones)), DType::i64))};
}

// No library may write a variable, since a failed check does not stop it.
Tensors library_result_as_an_update(const ExecutorOptions& options) {
  const Node index = placeholder("index", {}, DType::i64);
  const Node sums = data({1, 1, 3, 3});
  const Node convolved =
      conv2d(data({1, 1, 4, 4}) * gather(given({1, 2}), index), data({1, 1, 2, 2}));
  Executor executor(options);
  const Function step = executor.compile({index}, {}, {{sums, convolved}});
  step({Tensor::full({}, 1, DType::i64)});
  const std::string error = error_of([&] { step({Tensor::full({}, 2, DType::i64)}); });
  return {executor.get(sums), Tensor::full({}, error.find("index") != std::string::npos)};
}

}  // namespace

Scenarios library_scenarios() {
  return {of_nodes("half_attention", kFewHalfRoundings, half_attention),
          of_nodes("second_derivatives", kFewHalfRoundings, second_derivatives),
          of_nodes("half_convolutions", kFewHalfRoundings, half_convolutions, true),
          of_nodes("epilogues_f32", 1e-5, std::bind_front(epilogues, DType::f32)),
          of_nodes("epilogues_bf16", kFewHalfRoundings, std::bind_front(epilogues, DType::bf16)),
          of_nodes("odd_vocabulary", kFewHalfRoundings, odd_vocabulary),
          of_nodes("size_from_a_convolution", 0, size_from_a_convolution),
          {"library_result_as_an_update", 1e-5, library_result_as_an_update}};
}

}  // namespace weft
