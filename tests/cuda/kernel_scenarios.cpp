// Sizes and values that reach every path of every kernel family.
#include "cuda/scenarios.h"
#include "support/lambda_op.h"
#include "support/random_graph.h"

namespace weft {
namespace {

constexpr std::array kDTypes{DType::f16, DType::bf16, DType::f32, DType::f64,
                             DType::i32, DType::i64,  DType::u8,  DType::boolean};

Nodes special_values(DType dtype) {
  const Values special{0,  -0.0, 1,    -1,   0.5,   -2.5, 3, 1e-20,
                       88, -104, 1e30, kInf, -kInf, kNan, 7, -7};
  const Node a = given(special, dtype);
  const Node b = expand_dims(given(special, dtype), 1);
  return {a + b,
          a * b,
          a / b,
          a % b,
          pow(a, b),
          minimum(a, b),
          maximum(a, b),
          a < b,
          a == b,
          abs(a),
          sign(a),
          floor(a),
          sqrt(a),
          exp(a),
          expm1(a),
          log(a),
          log1p(a),
          tanh(a),
          erf(a),
          stack({tan(a), asin(a), acos(a), atan(a), asinh(a), acosh(a), atanh(a)}),
          stack({sinh(a), cosh(a), log2(a), erfc(a), lgamma(a), round(a)}),
          atan2(a, b),
          hypot(a, b),
          derivative(where(a > 0, sqrt(a), 0), a),
          reduce_max(a + b, 0),
          reduce_min(a - b, 1),
          reduce_logsumexp(stack({a + zeros_like(b), b + zeros_like(a)}), 0),
          reduce_var(a + b, 1),
          argmax(a)};
}

Nodes integer_arithmetic(DType dtype) {
  const double lowest = dtype == DType::u8 ? 0 : dtype == DType::i32 ? -0x1p31 : -0x1p63;
  const Node a = concat({data({15}, dtype, std::max(lowest, -200.0), 200), given({lowest}, dtype)});
  const Node b = expand_dims(given({dtype == DType::u8 ? 255.0 : -1.0, 1, 7, 100}, dtype), 1);
  return {a + b,
          a - b,
          a * b,
          a / b,
          a % b,
          -a,
          abs(a),
          sign(a),
          reduce_max(a),
          reduce_min(a),
          reduce_prod(b),
          reduce_any(a > 0),
          reduce_all(a > 0)};
}

Nodes casts() {
  Values values{0,     -0.0, 65504, 65520, 1e-8, 3e-8,  6e-5, 1e10,
                -1e19, 3e38, kInf,  -kInf, kNan, 255.5, -0.9};
  // Ties between neighbouring halves, and values just beside them that f32 cannot tell apart.
  for (int step = 0; step < 70; ++step) {
    for (const double beside : {-1e-12, 0.0, 1e-12}) {
      values.insert(values.end(), {1 + step * 0x1p-11 + beside, -(step * 0x1p-25 + beside * 1e-6)});
    }
  }
  Nodes all;
  for (const DType from : kDTypes) {
    const Node x = given(vector_of(values, DType::f64).astype(from));
    for (const DType to : kDTypes) all.push_back(cast(x, to));
  }
  Tensor every_half = Tensor::empty({1 << 16}, DType::f16);
  for (int bits = 0; bits < 1 << 16; ++bits)
    every_half.data<Float16>()[bits] = std::bit_cast<Float16>(static_cast<uint16_t>(bits));
  all.push_back(cast(cast(given(every_half), DType::f32) * 1.0005, DType::f16));
  return all;
}

Nodes reductions() {
  Nodes all;
  for (const auto& [dims, axes] :
       std::vector<std::pair<Extents, Extents>>{{{70000}, {0}},
                                                {{3, 20000}, {1}},
                                                {{9001, 3}, {0}},
                                                {{6000, 4}, {0}},
                                                {{300, 4}, {1}},
                                                {{37, 333}, {1}},
                                                {{200, 260}, {0}},
                                                {{5, 6, 28, 28}, {0, 2, 3}},
                                                {{6, 50, 12}, {1}},
                                                {{2100, 40}, {1}}}) {
    const Node x = data(dims, DType::f32, 0, 1);
    for (const Node& y :
         {reduce_sum(x, axes), reduce_var(x + 1000, axes), reduce_logsumexp(x * 30, axes)})
      all.push_back(y);
  }
  all.push_back(reduce_mean(given(Tensor::full({100000}, 1, DType::f16))));
  all.push_back(reduce_sum(transpose(data({300, 41}, DType::u8, 0, 255)), 1));
  all.push_back(argmax(data({3, 9000}), 1));
  // Rows that start aligned, and end in a part of a thread's lanes.
  for (const int64_t length : {1027, 70001}) {
    const Node x = slice(data({3, length + 8 - length % 8}, DType::bf16), 1, 0, length);
    all.insert(all.end(),
               {reduce_var(cast(x, DType::f32), 1), softmax(cast(x, DType::f32)) * length});
  }
  return all;
}

// The results are scaled back, so that the tolerance means the same for all.
Nodes beyond_the_range(DType dtype) {
  const bool is_single = dtype == DType::f32;
  const double huge = is_single ? 0x1p126 : 0x1p1022;
  const double tiny = is_single ? 0x1p-90 : 0x1p-900;
  Nodes all;
  for (const auto& [shape, axis] : {std::pair{Shape{3, 5000}, 1}, {Shape{300, 7}, 0}}) {
    for (const double scale : {huge, tiny}) {
      const Node x = data(shape, dtype, -1, 2) * scale;
      all.insert(all.end(),
                 {reduce_mean(x, axis) / scale, reduce_std(x, axis) / scale,
                  reduce_norm(x / 128, axis) / scale, layer_norm(x, {}, {}, {.eps = 0})});
    }
  }
  const Node factors = given({huge, -huge, 3, 1 / huge, 1 / huge}, dtype);
  const Node zeros = given({-4, 4, -0.0}, dtype);
  all.insert(all.end(), {reduce_prod(factors), reduce_prod(given({huge, huge, 0}, dtype)),
                         cumprod(factors), derivative(reduce_prod(factors), factors),
                         layer_norm(given(Tensor::full({768}, 3.3, dtype)), {}, {}, {.eps = 1e-12}),
                         1 / (zeros % 2), 1 / (zeros % -2), 1 / sign(zeros)});
  return all;
}

Nodes rows() {
  Nodes all;
  for (const Shape& shape : {Shape{3, 5, 10}, Shape{7, 128}, Shape{2, 1001}}) {
    const Nodes x{data(shape), data({shape[-1]})};
    std::ranges::copy(with_gradients(softmax(layer_norm(x[0] * 3, x[1], x[1]) + 1), x),
                      std::back_inserter(all));
  }
  return all;
}

// Operands that lie across the result, in squares that are whole and that are not.
Nodes turned_maps() {
  const Node x = data({3, 45, 64});
  const Node y = data({3, 64, 45}, DType::f16);
  return {swapaxes(x, 1, 2) * cast(y, DType::f32) + 1,
          transpose(data({17, 2, 33}, DType::u8, 0, 255), {2, 1, 0})};
}

// Reductions of the same inputs, one of which may store what another one needs.
Nodes siblings() {
  Nodes all;
  for (const auto& [shape, axis] : {std::pair{Shape{9000, 8}, 0}, {Shape{2, 9000}, 1}}) {
    const Node x = data(shape);
    const Node y = exp(x) * data(shape, DType::f32, 0, 1);
    all.insert(all.end(), {y, reduce_mean(y, axis), reduce_max(y * x, axis), reduce_var(x, axis)});
  }
  return all;
}

// Each map here reads another row's result, or lies where another row's input did.
Nodes crossed_rows() {
  const Node x = cumsum(data({600, 8}), 0);
  const Node sums = reduce_sum(x, 1, {.keepdims = true});
  const Node wide = concat({x, x}, 1);
  return {slice(concat({sums, sums}, 0), 0, 300, 900) * x,
          reduce_max(wide, 1, {.keepdims = true}) * x + slice(wide, 1, 3, 11),
          reshape(reduce_sum(data({300, 300}), 1), {1, 300}) + data({300, 300})};
}

Nodes products(DType dtype) {
  const auto matrix = [&](const Shape& shape) { return data(shape, dtype, -3, 3); };
  const Node a = matrix({2, 3, 9, 14});
  const Node b = matrix({2, 3, 14, 5});
  return {matmul(a, b),
          matmul(swapaxes(b, 2, 3), swapaxes(a, 2, 3)),
          matmul(a, matrix({14, 70})),
          matmul(swapaxes(a, 0, 1), swapaxes(b, 0, 1)),
          matmul(flip(a, 2), flip(b, 3)),
          matmul(a, matrix({3, 14, 5})),
          matmul(slice(a, 3, 1, 13), slice(b, 2, 2, 14)),
          swapaxes(matmul(a * a, b) + 1, 2, 3),
          matmul(matrix({2, 2}), flip(matrix({2, 300}), 1)),
          matmul(flip(matrix({2, 300}), 1), matrix({300, 2}))};
}

Nodes windows() {
  const Nodes x{data({3, 4, 9, 10}), data({6, 2, 3, 3}), data({5, 6, 2, 2})};
  const Node first = relu(conv2d(x[0], x[1], {.stride = {1, 2}, .padding = 1, .groups = 2}));
  return with_gradients(max_pool2d(conv2d(first, x[2], {.padding = 1}), 3, {.stride = 2}), x);
}

Nodes blocked_attention() {
  const Nodes x{data({2, 70, 2, 8}), data({2, 1, 90, 8}), data({2, 2, 90, 4})};
  return with_gradients(attention(swapaxes(x[0], 1, 2), x[1], x[2], {.causal = true}), x);
}

// Updates of one place add up in the CPU's order, and running sums are in f64 on both.
Nodes indexing() {
  const Node table = data({40, 12});
  const Node many = data({900}, DType::i64, -40, 40);
  const Node each = data({30, 12}, DType::i32, 0, 40);
  const Node position = given(Tensor::full({}, 3, DType::i64));
  return {
      gather(table, many),
      derivative(gather(table, many) * data({900, 12}), table),
      scatter_add_along_axis(table, each, data({30, 12}), 0),
      take_along_axis(table, each, 0),
      dynamic_update_slice(data({4, 9, 3}, DType::f16), data({4, 2, 3}, DType::f16), 1, position),
      cumsum(data({3, 1500}), 1),
      cumsum(data({700}, DType::i32, -9, 9), 0, {.reverse = true}),
      cumsum(data({300, 5}), 0),
      cumprod(data({4, 300}, DType::f32, 0.9, 1.1), 1)};
}

Nodes draws() {
  return {random_uniform({1001}), random_uniform({3, 7}, {DType::f64}),
          random_uniform({5}, {DType::bf16}), dropout(data({33, 8}), 0.3), randint(-5, 1000, {50})};
}

Tensor text_of(const std::string& message) {
  return Tensor::of({message.size()}, std::vector<uint8_t>(message.begin(), message.end()));
}

// Errors must read the same, and change no variable, in plain runs and in replayed ones.
Tensors failures(const ExecutorOptions& options, bool calls_host) {
  const Node indices = placeholder("indices", {Dim::dynamic()}, DType::i64);
  const Node w = data({600, 3});
  const Node steps = given({0});
  Node picked = gather(w, indices);
  if (calls_host) {
    picked = on_host(picked, [](std::span<const Tensor> inputs, Tensor& output) {
      if (output.size(0) == 1) throw Error("one row is too few");
      std::ranges::reverse_copy(inputs[0].data<float>(), output.data<float>().begin());
    });
  }
  Executor executor(options);
  const Function step = executor.compile({indices}, {picked + 1, 12 / (indices - 5)},
                                         {{w, matmul(w, data({3, 3}))}, {steps, steps + 1}});
  Tensors seen;
  for (const Values& fed : std::vector<Values>{{1, 2, 3},
                                               {1, 700, -601},
                                               {4, 5, 6},
                                               {0, 0, -900},
                                               {7},
                                               {},
                                               Values(500, 9),
                                               {3, 2, 1}}) {
    seen.push_back(
        text_of(error_of([&] { seen.push_back(step({vector_of(fed, DType::i64)})[0]); })));
    seen.insert(seen.end(), {executor.get(w), executor.get(steps)});
  }
  return seen;
}

// They are sent in pieces, of which some end inside a feed and some hold several.
Tensors large_feeds(const ExecutorOptions& options) {
  Nodes inputs;
  for (const int64_t length : {3, 600'001, 0, 5000})
    inputs.push_back(placeholder("x" + std::to_string(length), {length}, DType::f64));
  const Function twice =
      Executor(options).compile(inputs, {inputs[0] * 2, inputs[1] * 2, inputs[3] * 2});
  Tensors seen;
  for (uint64_t call = 0; call < 3; ++call) {
    Tensors feeds;
    for (const Node& input : inputs)
      feeds.push_back(random_tensor(input.shape(), call, DType::f64));
    std::ranges::copy(twice(feeds), std::back_inserter(seen));
  }
  return seen;
}

}  // namespace

Scenarios kernel_scenarios() {
  Scenarios all{
      of_nodes("casts", 0, casts),
      of_nodes("reductions", 2e-5, reductions, true),
      of_nodes("rows", 2e-5, rows, true),
      of_nodes("crossed_rows", 2e-5, crossed_rows),
      of_nodes("turned_maps", 0, turned_maps, true),
      of_nodes("siblings", 2e-5, siblings, true),
      of_nodes("windows", 2e-5, windows, true),
      of_nodes("blocked_attention", 2e-5, blocked_attention, true),
      of_nodes("indexing", 0, indexing, true),
      of_nodes("draws", 0, draws, true),
      {"large_feeds", 0, large_feeds},
      {"failures", 1e-5, [](const ExecutorOptions& options) { return failures(options, false); }},
      {"host_callbacks", 1e-5,
       [](const ExecutorOptions& options) { return failures(options, true); }}};
  for (const auto& [dtype, tolerance] : {std::pair{DType::f32, 1e-5}, {DType::f64, 1e-12}}) {
    all.push_back(
        of_nodes("special_" + to_string(dtype), tolerance, std::bind_front(special_values, dtype)));
    all.push_back(of_nodes("beyond_the_range_" + to_string(dtype), tolerance,
                           std::bind_front(beyond_the_range, dtype)));
  }
  for (const DType dtype : {DType::i32, DType::i64, DType::u8}) {
    all.push_back(
        of_nodes("arithmetic_" + to_string(dtype), 0, std::bind_front(integer_arithmetic, dtype)));
  }
  for (const auto& [dtype, tolerance] :
       {std::pair{DType::f32, 1e-4}, {DType::f16, 1e-3}, {DType::i32, 0.0}}) {
    all.push_back(of_nodes("products_" + to_string(dtype), tolerance,
                           std::bind_front(products, dtype), true));
  }
  for (uint64_t seed = 0; seed < 15; ++seed) {
    all.push_back(
        {"random_graph_" + std::to_string(seed), 1e-8, [seed](const ExecutorOptions& options) {
           return run_step(random_graph(seed, {.narrow_floats = false, .large = false}).exact,
                           options);
         }});
  }
  return all;
}

}  // namespace weft
