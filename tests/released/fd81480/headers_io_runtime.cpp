// The headers of io/ and runtime/. Files go to the working directory.
#include <weft/io/batches.h>
#include <weft/io/checkpoint.h>
#include <weft/io/csv.h>
#include <weft/io/idx.h>
#include <weft/io/npy.h>
#include <weft/io/safetensors.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>
#include <weft/runtime/communicator.h>
#include <weft/runtime/device.h>
#include <weft/runtime/executor.h>
#include <weft/runtime/function.h>
#include <weft/runtime/profile.h>

#include <fstream>
#include <string_view>
#include <type_traits>
#include <utility>

#include "check.h"

namespace released {
namespace {

using namespace std::string_view_literals;

const char* written(const char* path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void tensor_files() {
  const Tensor values = tensor_with({2, 1}, {1.5, -2});
  save_npy("values.npy", values);
  expect_values(load_npy("values.npy"), {2, 1}, {1.5, -2});
  CHECK_THROWS(load_npy("absent.npy"));

  const Metadata notes{{"format", "pt"}};
  save_safetensors("values.safetensors", {{"a", values.astype(DType::bf16)}}, notes);
  expect_values(load_safetensors("values.safetensors").at("a"), {2, 1}, {1.5, -2}, DType::bf16);
  CHECK(load_safetensors_metadata("values.safetensors").at("format") == "pt");
  save_safetensors("values.safetensors", {{"b", values}});
  CHECK(!load_safetensors("values.safetensors").contains("a"));

  save_checkpoint("values.ckpt", {{"a", values}});
  expect_values(load_checkpoint("values.ckpt").state.at("a"), {2, 1}, {1.5, -2});
  expect_values(load_safetensors("values.ckpt").at("a"), {2, 1}, {1.5, -2});
  CHECK(Checkpoint{{}, notes}.metadata == notes);

  expect_values(load_idx(written("values.idx", "\0\0\x08\x01\0\0\0\x02\x07\x09"sv)), {2}, {7, 9},
                DType::u8);
}

void tables() {
  const CsvTable plain = load_csv(written("plain.csv", "a,b\n1,2.5\n3,4\n"));
  expect_values(plain.values, {2, 2}, {1, 2.5, 3, 4});
  CHECK(plain.columns == std::vector<std::string>{"a", "b"});

  const char* path = written("awkward.csv", "9;9;9\ncity;2020;2021\nBonn;1,250;NA\n");
  const CsvTable table = load_csv(path, {.separator = ';',
                                         .decimal = ',',
                                         .header = true,
                                         .skip_lines = 1,
                                         .ignore_columns = {"city"},
                                         .missing = -1,
                                         .dtype = DType::f64});
  expect_values(table.values, {1, 2}, {1.25, -1}, DType::f64);
  CHECK(table.columns == std::vector<std::string>{"2020", "2021"});
  expect_values(load_csv(path, CsvOptions{';', '.', true, 1, {"city"}, 0, DType::f32}).values,
                {1, 2}, {1250, 0});
}

void batches() {
  const Tensor rows = tensor_with({5}, {1, 2, 4, 8, 16});
  expect_values(take_shard({tensor_with({4}, {1, 2, 3, 4})}, {.index = 1, .count = 2}).at(0), {2},
                {3, 4});
  Batches ordered({rows}, {.batch_size = 2, .shuffle = false});
  CHECK(ordered.count() == 3);
  expect_values(ordered.get(0, 2).at(0), {1}, {16});
  Batches half(
      {rows},
      {.batch_size = 2, .shuffle = false, .seed = 0, .drop_last = true, .shard = Shard{1, 2}});
  CHECK(half.count() == 2);
  expect_values(half.get(0, 1).at(0), {1}, {8});

  // In whatever order, an epoch has each row once, and a resumed run sees the same batches.
  const BatchOptions options{1, true, 7, false, {}};
  Batches shuffled({rows}, options);
  Batches resumed({rows}, options);
  const Batches::Epoch epoch = shuffled.epoch(3);
  int seen = 0;
  int64_t index = 0;
  for (const std::vector<Tensor>& batch : epoch) {
    seen |= batch[0].item<int>();
    CHECK(batch[0].item<int>() == resumed.get(3, index++)[0].item<int>());
  }
  CHECK(seen == 31 && index == 5);
}

void devices() {
  const Communicator alone;
  CHECK(alone.rank() == 0 && alone.size() == 1 && alone.local_rank() == 0);
  // Their targets are optional, so they are named and not linked.
  static_assert(std::is_same_v<decltype(Communicator::mpi()), Communicator>);
  static_assert(std::is_same_v<decltype(Device::cuda()), Device>);
  static_assert(std::is_same_v<decltype(Device::cuda(1, {.tf32 = true})), Device>);
  CHECK(!CudaOptions{}.tf32 && CudaOptions{true}.tf32);
}

void executors() {
  const Node x = placeholder("x", {Dim::dynamic(1, 4)});
  const Feeds negative{{x, tensor_with({2}, {-1, 4})}};
  const Node masked = where(x > 0, sqrt(x), 0);
  expect_values(evaluate(masked, negative), {2}, {0, 2});
  CHECK_THROWS(evaluate(x, {{x, Tensor::zeros({5})}}));
  Executor careful({.device = Device::cpu(),
                    .threads = 2,
                    .seed = 1,
                    .lazy_reshape = false,
                    .reuse_buffers = false,
                    .fuse = false,
                    .check_finite = CheckFinite::results,
                    .communicator = Communicator()});
  expect_values(careful.evaluate(masked, negative), {2}, {0, 2});
  CHECK_THROWS(careful.evaluate(sqrt(x), negative));
  Executor strict(
      ExecutorOptions{Device::cpu(), 1, 0, true, true, true, CheckFinite::every_op, {}});
  CHECK_THROWS(strict.evaluate(masked, negative));
  CHECK(std::isnan(
      Executor({.check_finite = CheckFinite::off}).evaluate(sqrt(x), negative).data<float>()[0]));

  const Node seeded = variable("seeded", {}, [](const Shape& shape, DType dtype, uint64_t seed) {
    return Tensor::full(shape, seed % 1000003, dtype);
  });
  const auto first_value = [&](uint64_t seed) {
    return Executor({.seed = seed}).evaluate(seeded).item<int>();
  };
  const int from_one = first_value(1);
  CHECK(first_value(1) == from_one && first_value(2) != from_one);
}

void state() {
  const Node a = variable("a", tensor_with({}, {1}));
  const Node b = variable("b", tensor_with({}, {2}));
  Executor first;
  const Function sum = first.compile({}, {a + b}, {}, SourceLocation::here());
  Executor second = std::move(first);
  Executor executor;
  executor = std::move(second);
  const State saved = executor.state();
  const Tensor ten = tensor_with({}, {10});
  executor.set(a, ten);
  expect_values(sum()[0], {}, {12});
  executor.restore(saved);
  expect_values(executor.get(a), {}, {1});

  CHECK_THROWS(executor.restore({{"a", ten}}));
  CHECK_THROWS(executor.restore({{"a", ten}, {"b", ten}, {"c", ten}}, RestoreOptions{true, false}));
  expect_values(sum()[0], {}, {3});
  executor.restore({{"b", ten}, {"c", ten}}, {.allow_missing = true, .allow_extra = true});
  expect_values(sum()[0], {}, {11});
}

void functions() {
  const Node x = placeholder("x", {Dim::dynamic(1, 4), 2});
  const Node y = matmul(reshape(x + 1, {-1, 2}), node_with({2, 1}, {1, 10}));
  Function f;
  CHECK_THROWS(f());
  f = Executor({.lazy_reshape = false, .fuse = false}).compile({x}, {y});
  const std::vector<Tensor> feeds{tensor_with({2, 2}, {0, 1, 2, 3})};
  const Tensor row = tensor_with({1, 2}, {4, 5});
  expect_values(f({row}).at(0), {1, 1}, {65});
  expect_values(f(feeds).at(0), {2, 1}, {21, 43});
  const FunctionStats before = f.stats();
  std::vector<Tensor> results;
  f.run({row}, results);
  expect_values(results.at(0), {1, 1}, {65});
  f.run(feeds, results);
  expect_values(results.at(0), {2, 1}, {21, 43});

  // How a step is planned may change, so only what holds for any plan is checked.
  const FunctionStats stats = f.stats();
  CHECK(stats.plans_built > 0 && stats.plans_built == before.plans_built && stats.kernels > 0);
  CHECK(stats.bytes_copied > 0 && stats.peak_live_bytes > 0 &&
        stats.peak_live_bytes <= stats.arena_bytes);
  CHECK(!f.describe_plan(feeds).empty());

  const Profile profile = f.profile(feeds, 3);
  KernelProfile total{};
  for (const KernelProfile& kernel : profile.kernels) {
    total.work += kernel.work;
    total.op += kernel.op;
    if (kernel.origin.location.line > 0) total.origin = kernel.origin;
    total.seconds += kernel.seconds;
    total.flops += kernel.flops;
    total.bytes += kernel.bytes;
  }
  CHECK(!total.work.empty() && !total.op.empty() && total.flops > 0 && total.bytes > 0);
  CHECK(mentions(total.origin.location.file, "headers_io_runtime.cpp"));
  CHECK(is_near(profile.seconds(), total.seconds));
  CHECK(!profile.table().empty() && mentions(profile.chrome_trace(), "\"ph\""));
}

}  // namespace

void run_io() {
  tensor_files();
  tables();
  batches();
}

void run_runtime() {
  devices();
  executors();
  state();
  functions();
}

}  // namespace released
