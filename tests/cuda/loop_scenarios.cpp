// Loops, branches and vmap. Each function is called several times, so that graphs are replayed.
#include "cuda/scenarios.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

Scenario of_calls(const std::string& name, double tolerance, const Shape& shape, DType dtype,
                  const std::function<Nodes(const Node& x)>& build) {
  const auto run = [=](const ExecutorOptions& options) {
    const Node x = placeholder("x", shape, dtype);
    const Function f = Executor(options).compile({x}, build(x));
    Tensors seen;
    for (uint64_t call = 0; call < 4; ++call) {
      for (const Tensor& result : f({random_tensor(shape, call, dtype)})) seen.push_back(result);
    }
    return seen;
  };
  return {name, tolerance, run};
}

Node weights_of(const Shape& shape) { return given(random_tensor(shape, 7)); }

Nodes and_gradients(Nodes ys, const Nodes& xs) {
  Node loss = reduce_sum(square(ys[0]));
  for (size_t index = 1; index < ys.size(); ++index) loss += reduce_sum(square(ys[index]));
  for (const Node& gradient : gradients(loss, xs)) ys.push_back(gradient);
  return ys;
}

// The gradient is a loop in the other direction.
Nodes recurrent(const Node& xs) {
  const Node w = weights_of({3, 3});
  const Node bias = constant(vector_of({0.1, -0.2, 0.3}));
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    const Node next = softmax(matmul(carry[0], w) + x[0] + bias);
    return ScanResult{{next}, {next}};
  };
  const ScanResult result = scan(body, {weights_of({2, 3})}, {xs});
  return and_gradients({result.carry[0], result.stacked[0]}, {xs, w});
}

// Each view is four floats long, but does not start at a multiple of four in every step.
Nodes unaligned_rows(const Node& xs) {
  const Node start = weights_of({4});
  const Node shifted = slice(weights_of({5}), 0, 1, 5);
  const auto reads = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] * slice(x[0], 0, 0, 4) + 1}};
  };
  const auto writes = [&](const Nodes& carry, const Nodes& /*x*/) {
    const Node next = sin(carry[0]) * shifted;
    return ScanResult{{next}, {concat({next, reshape(reduce_sum(next), {1})}, 0)}};
  };
  const auto inner_reads = [&](const Nodes& carry, const Nodes& x) {
    return scan(reads, carry, {reshape(slice(x[0], 0, 0, 8), {2, 4})});
  };
  const auto draws = [](const Nodes& /*row*/) { return Nodes{random_uniform({5})}; };
  return {scan(reads, {start}, {xs}, {.reverse = true}).carry[0],
          scan(writes, {start}, {xs}).stacked[0], scan(inner_reads, {start}, {xs}).carry[0],
          vmap(draws, {xs})[0]};
}

Nodes swapped_and_empty(const Node& xs) {
  const auto body = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[1], carry[0] + x[0], carry[2]}, {carry[0]}};
  };
  const Nodes init{full({3}, 1, xs.dtype()), full({3}, 2, xs.dtype()), full({0}, 0)};
  const ScanResult all = scan(body, init, {xs});
  const ScanResult none = scan(body, init, {slice(xs, 0, 0, 0)});
  return {all.carry[0], all.carry[1], all.carry[2], all.stacked[0], none.carry[1], none.stacked[0]};
}

Nodes scan_in_scan(const Node& xs) {
  const auto inner = [](const Nodes& carry, const Nodes& x) {
    const Node next = tanh(carry[0] + x[0]);
    return ScanResult{{next}, {next}};
  };
  const auto outer = [&](const Nodes& carry, const Nodes& x) {
    return scan(inner, carry, x, {.reverse = true});
  };
  return and_gradients(scan(outer, {weights_of({3})}, {xs}).stacked, {xs});
}

// It takes from no step to several. Its gradient ends at a count.
Node grown_until_large(const Node& x, const Node& rate) {
  return while_loop([](const Nodes& s) { return reduce_sum(abs(s[0])) < 1.5; },
                    [&](const Nodes& s) { return Nodes{s[0] + sin(s[0]) * (2 + rate)}; }, {x},
                    {.max_steps = 20})[0];
}

Nodes while_loops(const Node& xs) {
  const auto step = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{grown_until_large(carry[0] * 0.1 + x[0], x[0])}};
  };
  const auto each = [](const Nodes& x) { return Nodes{grown_until_large(x[0], x[0])}; };
  return and_gradients({scan(step, {full({3}, 0)}, {xs}).carry[0], vmap(each, {xs})[0]}, {xs});
}

// Each side is NaN where the other is taken.
Nodes branches(const Node& xs) {
  const auto root = [](const Nodes& x) {
    return cond(
        x[0] > 0, [&] { return Nodes{sqrt(x[0])}; }, [&] { return Nodes{2 * sqrt(-x[0])}; });
  };
  const auto step = [&](const Nodes& carry, const Nodes& x) {
    return ScanResult{root({x[0] + 0.1 * carry[0]})};
  };
  return and_gradients(
      {root({reduce_sum(xs)})[0], scan(step, {full({}, 0)}, {xs}).carry[0], vmap(root, {xs})[0]},
      {xs});
}

Nodes per_example_gradients(const Node& images) {
  const Node filters = weights_of({2, 1, 3, 3});
  const Node w = weights_of({18, 3});
  const auto each = [&](const Nodes& row) {
    const Node logits = matmul(flatten(tanh(conv2d(row[0], filters)), 1), w);
    return gradients(cross_entropy(logits, row[1]), {filters, w});
  };
  return vmap(each, {images, given(tensor({3, 1}, {2, 0, 1}, DType::i64))});
}

Nodes solved_ode(const Node& y0) {
  const Node rate = given({0.8}, DType::f64);
  const auto slope = [&](const Node& y, const Node& t) { return -rate * t * y; };
  const Node times = given({0, 0.5, 1.5}, DType::f64);
  return and_gradients({odeint(slope, y0, times, {.rtol = 1e-4, .max_steps = 30})}, {y0, rate});
}

Tensor error_text(const std::function<void()>& action) {
  const std::string message = error_of(action);
  return Tensor::of({message.size()}, std::vector<uint8_t>(message.begin(), message.end()));
}

// The first failure is the one that is reported, ends a while_loop, and changes no variable.
Tensors failures_in_bodies(const ExecutorOptions& options) {
  const Node jumps = placeholder("jumps", {4}, DType::i64);
  const Node first = placeholder("first", {}, DType::i64);
  const Node links = given({1, 2, 4, 9, 0, 5}, DType::i64);
  const Node total = given(Tensor::zeros({}, DType::i64));
  const auto jump = [&](const Nodes& at, const Nodes& x) {
    return ScanResult{{gather(links, at[0] + x[0])}};
  };
  const Node jumped = scan(jump, {zeros_like(first)}, {jumps}).carry[0];
  const Node followed = while_loop([](const Nodes& s) { return s[0] != 0; },
                                   [&](const Nodes& s) {
                                     return Nodes{gather(links, s[0]), s[1] + 1};
                                   },
                                   {first, total}, {.max_steps = 10})[1];
  // Only its check ends this one, if it starts at 3.
  const Node unbounded =
      while_loop([](const Nodes& s) { return s[0] != 0; },
                 [&](const Nodes& s) { return Nodes{gather(links, s[0])}; }, {first / 2})[0];
  Executor executor(options);
  const Function step = executor.compile({jumps, first}, {jumped, unbounded}, {{total, followed}});
  Tensors seen;
  for (const auto& [fed, start] : std::vector<std::pair<Values, double>>{{{0, 0, 0, 0}, 1},
                                                                         {{0, 50, 70, 0}, 1},
                                                                         {{0, 0, 0, 0}, 3},
                                                                         {{0, 0, 0, 0}, 5},
                                                                         {{0, 0, 0, 0}, 6},
                                                                         {{0, 0, 0, 80}, 0},
                                                                         {{1, 0, -2, 0}, 2}}) {
    const Tensors feeds{vector_of(fed, DType::i64), tensor({}, {start}, DType::i64)};
    seen.push_back(error_text([&] { seen.push_back(step(feeds)[0]); }));
    seen.push_back(executor.get(total));
  }
  return seen;
}

Tensors callbacks_in_a_body(const ExecutorOptions& options) {
  Values heard;
  const auto reversed = [&](std::span<const Tensor> inputs, Tensor& output) {
    heard.push_back(inputs[0].data<float>()[0]);
    if (heard.back() > 100) throw Error("that is too much");
    std::ranges::reverse_copy(inputs[0].data<float>(), output.data<float>().begin());
  };
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    const Node next = on_host(carry[0] + x[0], reversed);
    return ScanResult{{next * 2}, {next}};
  };
  const Node xs = placeholder("xs", {3, 2});
  const Function f = Executor(options).compile({xs}, scan(body, {full({2}, 0)}, {xs}).stacked);
  Tensors seen;
  for (const double middle : {1, 2, 500, 3}) {
    seen.push_back(error_text([&] {
      seen.push_back(f({tensor({3, 2}, {1, 2, middle, 4, 5, 6})})[0]);
    }));
  }
  seen.push_back(vector_of(heard));
  return seen;
}

// Each device runs in the least memory that it can, by computing the layers before the loop again,
// or its steps from checkpoints.
Tensors loop_within_a_budget(int layers, int64_t steps, ExecutorOptions options) {
  const Node xs = given(random_tensor({steps, 32, 8}, 1));
  const Node w = weights_of({8, 8});
  Node h = xs;
  for (int layer = 0; layer < layers; ++layer) h = tanh(matmul(h, w));
  const auto body = [&](const Nodes& carry, const Nodes& x) {
    return ScanResult{{tanh(matmul(carry[0], w) * 0.3 + x[0])}};
  };
  const Nodes outputs = and_gradients(scan(body, {full({32, 8}, 0)}, {h}).carry, {w});
  const Function unlimited = Executor(options).compile({}, outputs);
  unlimited();
  options.memory_budget = 1;
  const std::string refusal = error_of([&] { Executor(options).compile({}, outputs)(); });
  options.memory_budget = std::stoll(refusal.substr(refusal.rfind(' ')));
  const Function f = Executor(options).compile({}, outputs);
  Tensors results = f();
  EXPECT_LE(f.stats().arena_bytes, options.memory_budget);
  EXPECT_LT(f.stats().arena_bytes, unlimited.stats().arena_bytes);
  return results;
}

}  // namespace

Scenarios loop_scenarios() {
  return {
      of_calls("recurrent_scan", 1e-5, {5, 2, 3}, DType::f32, recurrent),
      of_calls("unaligned_rows", 1e-5, {3, 9}, DType::f32, unaligned_rows),
      of_calls("swapped_and_empty_carries", 0, {3, 3}, DType::f16, swapped_and_empty),
      of_calls("scan_in_scan", 1e-5, {3, 2, 3}, DType::f32, scan_in_scan),
      of_calls("while_loops", 1e-5, {4, 3}, DType::f32, while_loops),
      of_calls("branches", 1e-5, {5}, DType::f32, branches),
      of_calls("per_example_gradients", 1e-5, {3, 1, 1, 5, 5}, DType::f32, per_example_gradients),
      of_calls("odeint", 1e-9, {3}, DType::f64, solved_ode),
      {"failures_in_bodies", 0, failures_in_bodies},
      {"callbacks_in_a_body", 0, callbacks_in_a_body},
      {"short_loop_within_a_budget", 2e-5, std::bind_front(loop_within_a_budget, 8, 4)},
      {"long_loop_within_a_budget", 2e-5, std::bind_front(loop_within_a_budget, 0, 50)}};
}

}  // namespace weft
