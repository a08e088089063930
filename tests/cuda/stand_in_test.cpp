#include "cuda/stand_in/stand_in.h"

#include <weft/runtime/cuda/compiler.h>

#include <future>
#include <regex>

#include "cuda/comparison.h"
#include "cuda/stand_in/libraries.h"
#include "gpu/described_gpus.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

using testing::HasSubstr;

constexpr detail::cuda::Limits kAsIfLarge{.narrow_indices = 0, .packed_bytes = 512};

// Calls `run(device)` for each way in which the scenario is tried.
template <class Run>
void in_each_way(const Scenario& scenario, stand_in::Lab& lab, const Run& run) {
  lab.gemms.clear();
  const size_t dnn_calls = lab.dnn_calls.size();
  run(stand_in::device(lab));
  const bool uses_libraries = lab.dnn_calls.size() > dnn_calls ||
                              std::ranges::any_of(lab.gemms, &detail::cuda::GemmCall::has_epilogue);
  if (!uses_libraries && !scenario.has_large_paths) return;
  SCOPED_TRACE("without cuDNN and cuBLASLt, or as if large");
  lab.has_cudnn = lab.has_epilogues = false;
  run(stand_in::device(lab, scenario.has_large_paths ? kAsIfLarge : detail::cuda::Limits{}));
  lab.has_cudnn = lab.has_epilogues = true;
}

// It has seen all scenarios' kernels, so that they compile in one go.
stand_in::Lab& lab() {
  static stand_in::Lab shared;
  static std::once_flag collected;
  std::call_once(collected, [] {
    shared.only_collects = true;
    for (const Scenario& scenario : all_scenarios())
      in_each_way(scenario, shared,
                  [&](const Device& device) { scenario.run({.device = device}); });
    shared.only_collects = false;
  });
  return shared;
}

Executor on_stand_in(const detail::cuda::Limits& limits = {}) {
  Executor executor({.device = stand_in::device(lab(), limits)});
  lab().launches = lab().captures = lab().replays = 0;
  return executor;
}

class StandIn : public testing::TestWithParam<Scenario> {};

TEST_P(StandIn, MatchesTheCpu) {
  in_each_way(GetParam(), lab(),
              [](const Device& device) { expect_same_as_on_the_cpu(GetParam(), device); });
}

INSTANTIATE_TEST_SUITE_P(All, StandIn, testing::ValuesIn(all_scenarios()),
                         [](const auto& row) { return row.param.name; });

TEST(CudaPlan, EveryExecutorOptionGivesTheSameValues) {
  for (ExecutorOptions options : all_options()) {
    options.device = stand_in::device(lab());
    const Scenario mlp = model_scenarios()[1];
    EXPECT_TRUE(is_near(mlp.run(options)[3], mlp.run({})[3], 1e-5)) << describe(options);
  }
}

TEST(CudaPlan, AStepIsCapturedOnceAndAgainOnlyIfItsArenaMoves) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const Function f = on_stand_in().compile({x}, {x - reduce_mean(x)});
  for (int run = 0; run < 5; ++run)
    EXPECT_TRUE(
        is_near(f({vector_of({1.0 * run, 8})})[0], vector_of({run / 2.0 - 4, 4 - run / 2.0})));
  EXPECT_EQ(lab().captures, 1);
  EXPECT_EQ(lab().replays, 4);
  f({Tensor::zeros({5000})});
  EXPECT_TRUE(is_near(f({vector_of({1, 5})})[0], vector_of({-2, 2})));
  EXPECT_EQ(lab().captures, 2);
  EXPECT_GT(f.profile({vector_of({1, 5})}, 1).seconds(), 0);
}

TEST(CudaPlan, AStepWhoseCaptureFailsRunsUncaptured) {
  const Node x = placeholder("x", {2});
  const Function f = on_stand_in().compile({x}, {x - reduce_mean(x)});
  lab().spoils_captures = true;
  for (int run = 0; run < 4; ++run)
    EXPECT_TRUE(is_near(f({vector_of({1, 5})})[0], vector_of({-2, 2})));
  lab().spoils_captures = false;
  EXPECT_EQ(lab().captures, 1);
  EXPECT_EQ(lab().replays, 0);
}

TEST(CudaPlan, AllPlansShareOnePinnedBufferEvenFromACallback) {
  const Node x = placeholder("x", {Dim::dynamic()});
  Executor executor = on_stand_in();
  const int64_t before = lab().pinned_bytes;
  const Function inner = executor.compile({x}, {x - reduce_mean(x)});
  int64_t length = 1000;
  const auto call_inner = [&](std::span<const Tensor> inputs, Tensor& output) {
    inner({Tensor::zeros({length += 100})});
    output = inputs[0];
  };
  const Function outer = executor.compile({x}, {on_host(x, call_inner) + x});
  for (int run = 0; run < 5; ++run)
    EXPECT_TRUE(is_near(outer({vector_of({1.0 * run, 8})})[0], vector_of({2.0 * run, 16})));
  EXPECT_LT(lab().pinned_bytes - before, 2 * 4 * length + 1024);
}

TEST(CudaPlan, AStepThatCannotFitSaysSoAndLeavesTheFunctionWorking) {
  const Node length = placeholder("length", {}, DType::i64);
  const Node totals = cumsum(cast(arange(length), DType::f32), 0);
  const Function f = on_stand_in().compile({length}, {reduce_max(totals)});
  for (int round = 0; round < 2; ++round) {
    EXPECT_ERROR(f({Tensor::full({}, int64_t{1} << 50, DType::i64)}), "out of memory");
    EXPECT_EQ(f({Tensor::full({}, 4, DType::i64)})[0].item<int>(), 6);
  }
}

TEST(CudaPlan, OtherShapesAndConstantsReuseTheCode) {
  stand_in::Lab own;
  own.only_collects = true;
  for (const int64_t rows : {5, 600}) {
    const Node x = variable("a name */ \"", Tensor::zeros({rows, 4 * rows}));
    Executor({.device = stand_in::device(own)}).evaluate(exp(x * rows) + slice(x, 0, 0, 1));
  }
  ASSERT_EQ(own.compiler.sources().size(), 1);
  EXPECT_THAT(own.compiler.sources()[0].text, HasSubstr("Pack<f32, 4>"));
  EXPECT_THAT(own.compiler.sources()[0].text, testing::Not(HasSubstr("a name")));
}

TEST(CudaPlan, NoNameOrMessageReachesTheSource) {
  stand_in::Lab own;
  own.only_collects = true;
  const std::string name = "*/ chosen \"\n#error";
  const Node x = placeholder(name, {4}, DType::f32, {"chosen.cpp", 1});
  const Node checked = custom({cast(x, DType::i64)}, [&](ComputeContext& c) {
    return c.checked(c.input(0), Expr(c.input(0)) == Expr(c.input(0)), name);
  });
  const Node y = dropout(x * variable(name, Tensor::zeros({4})), 0.5, {.stream = name});
  Executor({.device = stand_in::device(own)}).compile({x}, {y, checked})({Tensor::zeros({4})});
  ASSERT_FALSE(own.compiler.sources().empty());
  for (const detail::cuda::KernelSource& source : own.compiler.sources()) {
    EXPECT_THAT(source.text, testing::Not(HasSubstr("chosen")));
  }
}

TEST(CudaLoop, GivesTheSameValuesWhereTheHostTakesEveryStep) {
  for (const Scenario& scenario : loop_scenarios()) {
    SCOPED_TRACE(scenario.name);
    expect_same_as_on_the_cpu(scenario, stand_in::device(lab(), {.unrolled_calls = 0}));
  }
}

// Both add 1 to `x`, six times.
Node six_steps_of_scan(const Node& x, const Nodes& xs = {}) {
  const auto body = [](const Nodes& carry, const Nodes& row) {
    return ScanResult{{row.empty() ? carry[0] + 1 : carry[0] + row[0]}};
  };
  return scan(body, {x}, xs, {.length = 6}).carry[0];
}

Node six_steps_of_while(const Node& x) {
  return while_loop([](const Nodes& s) { return s[1] < 6; },
                    [](const Nodes& s) {
                      return Nodes{s[0] + 1, s[1] + 1};
                    },
                    {x, full({}, 0)})[0];
}

// The graphs that a later call of `f` replays, and the times that it waits.
std::pair<int64_t, int64_t> steady_replays_and_waits(const Function& f) {
  const Tensors feeds{vector_of({1, 2})};
  f(feeds);
  f(feeds);
  lab().allocations = lab().captures = lab().replays = lab().waits = 0;
  EXPECT_TRUE(is_near(f(feeds)[0], vector_of({7, 8})));
  EXPECT_EQ(lab().allocations, 0);
  EXPECT_EQ(lab().captures, 0);
  return {lab().replays, lab().waits};
}

TEST(CudaLoop, ReplaysWhatItCanAndWaitsOnlyForAFlag) {
  const Node x = placeholder("x", {2});
  const Node over_rows = six_steps_of_scan(x, {given(Values(6, 1))});
  const auto counts = [&](const Node& y, const detail::cuda::Limits& limits = {}) {
    return steady_replays_and_waits(on_stand_in(limits).compile({x}, {y}));
  };
  using testing::Pair;
  EXPECT_THAT(counts(over_rows, {.unrolled_calls = 6}), Pair(1, 1));
  // The others have a graph before the loop and one after it.
  EXPECT_THAT(counts(over_rows, {.unrolled_calls = 5}), Pair(2, 1));
  EXPECT_THAT(counts(six_steps_of_scan(x), {.unrolled_calls = 5}), Pair(2 + 6, 1));
  EXPECT_THAT(counts(six_steps_of_while(x)), Pair(2 + 6, 7 + 1));
}

TEST(CudaLoop, ABodyIsCapturedAgainIfItsArenaMoves) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const Function f = on_stand_in().compile({x}, {six_steps_of_while(x)});
  steady_replays_and_waits(f);
  f({Tensor::zeros({5001})});
  lab().captures = 0;
  EXPECT_TRUE(is_near(f({vector_of({3, 4})})[0], vector_of({9, 10})));
  EXPECT_EQ(lab().captures, 3);
}

// No graph reads those rows, so this list is written out. It copies as many as a feed says.
TEST(CudaLoop, ClearsTheRowsOfStepsThatItDoesNotTake) {
  using namespace detail;
  using Kind = Buffer::Kind;
  const auto body = std::make_shared<KernelList>();
  const View row = body->add_input(Kind::feed, 0, {2}, DType::f32);
  body->kernels = {copy_kernel(row, body->add_input(Kind::result, 0, {2}, DType::f32), {})};
  KernelList list;
  list.kernels = {{Loop{body, 0, 3, Ending::at_count, /*reverse=*/true, /*clears_stacks=*/true},
                   {list.add_input(Kind::feed, 0, {3, 2}, DType::f32),
                    list.add_input(Kind::feed, 1, {}, DType::i64)},
                   {list.add_input(Kind::result, 0, {3, 2}, DType::f32),
                    list.add_buffer({0}, DType::boolean)}}};
  const std::unique_ptr<Backend> backend = stand_in::backend(lab());
  const std::unique_ptr<Executable> loop = backend->load(list, nullptr);
  const Memory workspace = backend->allocate(loop->workspace_bytes());
  const auto copied = [&](int64_t count) {
    Tensor rows = tensor({3, 2}, {1, 2, 3, 4, 5, 6});
    Tensor stack = Tensor::zeros({3, 2});
    const std::array<std::byte*, 4> buffers{
        rows.bytes().data(), reinterpret_cast<std::byte*>(&count), stack.bytes().data(), nullptr};
    loop->run(buffers, workspace.get(), {});
    return stack.to_vector<double>();
  };
  EXPECT_EQ(copied(9), (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(copied(2), (Values{1, 2, 3, 4, 0, 0}));
  EXPECT_EQ(copied(-1), Values(6, 0));
}

TEST(CudaLoop, AProfileTimesEachKernelOfABody) {
  const Node x = given({1, 2});
  const auto body = [](const Nodes& carry, const Nodes& /*x*/) {
    return ScanResult{{six_steps_of_while(carry[0]) + 1}};
  };
  const Node y = six_steps_of_scan(scan(body, {x}, {}, {.length = 2}).carry[0]) + 1;
  const Profile profile = on_stand_in().compile({}, {y}).profile({}, 1);
  EXPECT_THAT(profile.table(), HasSubstr("2 x n x map (2)"));
  for (const KernelProfile& kernel : profile.kernels) EXPECT_GT(kernel.seconds, 0) << kernel.work;
}

TEST(CudaDevice, AGpuThatIsNotThereIsAnError) {
  EXPECT_THAT(
      error_of([] { Executor({.device = Device::cuda(9999)}); }),
      testing::ContainsRegex("Device::cuda.9999.: (no GPU can be used: |this machine has)"));
}

// Each fault that the stand-in is there to catch, planted.

std::vector<int> run_planted(const std::string& body) {
  const std::string name = "planted";
  stand_in::HostCompiler compiler;
  const auto& entry = compiler.announce({name,
                                         "extern \"C\" void planted(const Arguments<1> a) { /* "
                                         "merge_threads */ int* out = (int*)a.at[0]; " +
                                             body + "}"});
  std::vector<int> out(detail::cuda::kBlockThreads);
  const auto address = reinterpret_cast<int64_t>(out.data());
  stand_in::run_grid(compiler.compiled(entry), 1, &address, false);
  return out;
}

TEST(StandInItself, ShowsAMissingBarrierAndRefusesADivergentOne) {
  const std::string write = "__shared__ int s[256]; s[threadIdx.x] = 7;";
  const std::string read = "out[threadIdx.x] = s[255];";
  EXPECT_EQ(run_planted(write + "__syncthreads();" + read)[0], 7);
  EXPECT_EQ(run_planted(write + "__shfl_xor_sync(~0U, 0, 1);" + read)[0], 0);
  EXPECT_THROW(run_planted("if (threadIdx.x < 64) __syncthreads();"), std::logic_error);
}

TEST(StandInItselfDeathTest, GuardsMemoryAndCublasArguments) {
  stand_in::GuardedMemory memory;
  const detail::Memory block = memory.allocate(4000);
  volatile std::byte* const data = block.get();
  EXPECT_DEATH(data[0] = std::byte{1}, "");
  EXPECT_DEATH(memory.while_open([&] { data[4096] = std::byte{1}; }), "");
  EXPECT_DEATH(run_planted("*(Pack<f32, 4>*)(out + 1) = {};"), "");

  std::byte* const start = block.get();
  detail::cuda::GemmCall call{DType::f32,
                              4,
                              3,
                              2,
                              1,
                              {start, false, 4, 0},
                              {start + 256, true, 3, 0},
                              {start + 512, false, 4, 0},
                              false,
                              {start + 1024, 1024}};
  stand_in::check_gemm(call, memory);
  call.b.leading = 2;
  EXPECT_THROW(stand_in::check_gemm(call, memory), std::logic_error);
  EXPECT_THROW(memory.while_open([&] { data[4000] = std::byte{1}; }), std::logic_error);
}

// The real cuDNN, which needs only a description of a GPU.
TEST(Cudnn, SupportsEveryCallOfTheScenariosOnAnA100AndAnH100) {
  std::vector<detail::cuda::DnnCall> calls;
  for (const detail::cuda::DnnCall& call : lab().dnn_calls) {
    if (std::ranges::count(calls, call) == 0) calls.push_back(call);
  }
  ASSERT_GT(calls.size(), 50);
  for (const bench::DescribedGpu& gpu : {bench::kA100, bench::kH100}) {
    const std::unique_ptr<detail::cuda::Cudnn> cudnn = gpu.cudnn();
    if (cudnn == nullptr) GTEST_SKIP() << "this build has no cuDNN";
    for (const detail::cuda::DnnCall& call : calls) {
      EXPECT_NE(cudnn->plan(call), nullptr)
          << gpu.name << ": " << name_of(call.call) << " in " << call.tensors[0].dtype << " of "
          << Shape(call.tensors[0].dims) << " and " << Shape(call.tensors[1].dims);
    }
    // So the check can fail.
    detail::cuda::DnnCall odd = *std::ranges::find_if(calls, [](const auto& call) {
      return std::holds_alternative<detail::library::Attention>(call.call);
    });
    odd.tensors[0].dims[3] = odd.tensors[1].dims[3] = 7;
    EXPECT_EQ(cudnn->plan(odd), nullptr);
  }
}

// The real compiler, which needs no GPU.

// The kernels that it compiled, and those of them that spill registers.
std::pair<size_t, std::vector<std::string>> spills_for(
    int architecture, const std::vector<detail::cuda::KernelSource>& all) {
  constexpr size_t kBatch = 100;
  const std::regex report(
      R"(properties for (weft_\w+)\n.*frame, (\d+) bytes spill stores, (\d+) bytes)");
  std::pair<size_t, std::vector<std::string>> found;
  for (size_t first = 0; first < all.size(); first += kBatch) {
    std::string text;
    for (size_t i = first; i < std::min(all.size(), first + kBatch); ++i) text += all[i].text;
    const std::string log = detail::cuda::compile(text, architecture).log;
    for (std::sregex_iterator match(log.begin(), log.end(), report), end; match != end; ++match) {
      ++found.first;
      if ((*match)[2] == "0" && (*match)[3] == "0") continue;
      found.second.push_back(
          std::ranges::find(all, (*match)[1], &detail::cuda::KernelSource::name)->text);
    }
  }
  return found;
}

TEST(Nvrtc, CompilesEveryKernelWithoutSpills) {
  const std::vector<detail::cuda::KernelSource> all = lab().compiler.sources();
  auto for_ampere = std::async(std::launch::async, spills_for, 80, all);
  for (const auto& [compiled, spilling] : {spills_for(90, all), for_ampere.get()}) {
    EXPECT_EQ(compiled, all.size());
    EXPECT_THAT(spilling, testing::IsEmpty());
  }
  std::cout << all.size() << " kernels\n";
}

TEST(Nvrtc, GivesPtxForAGpuThatIsNewerThanItself) {
  const std::string kernel = "extern \"C\" __global__ void k(int* out) { *out = 1; }";
  const std::string code = detail::cuda::compile(kernel, 990).code;
  EXPECT_THAT(code, HasSubstr(".entry k("));
  EXPECT_EQ(code.back(), 0);
  EXPECT_ERROR(detail::cuda::compile(kernel, 10), "cannot compile for sm_10");
}

TEST(Nvrtc, TheCacheIsUsedAndSurvivesDamage) {
  const TemporaryFolder folder;
  const std::string kernel =
      "extern \"C\" __global__ void k(int* out) { *out = fn::add(*out, 1); }";
  const auto cubin = [&](int architecture) {
    return detail::cuda::cached_code(kernel, architecture, folder / "cache");
  };
  const std::string fresh = cubin(90);
  ASSERT_TRUE(fresh.starts_with("\177ELF"));
  const std::filesystem::path file = *std::filesystem::directory_iterator(folder / "cache");
  const auto long_ago = std::filesystem::last_write_time(file) - std::chrono::hours(1);
  std::filesystem::last_write_time(file, long_ago);
  EXPECT_EQ(cubin(90), fresh);
  EXPECT_EQ(std::filesystem::last_write_time(file), long_ago);
  const std::string whole = read_file(file);
  std::filesystem::resize_file(file, whole.size() - 1);
  EXPECT_EQ(cubin(90), fresh);
  EXPECT_EQ(read_file(file), whole);
  EXPECT_NE(cubin(80), fresh);
  EXPECT_EQ(detail::cuda::cached_code(kernel, 90, file / "not a folder"), fresh);
  EXPECT_ERROR(detail::cuda::compile("nonsense;", 90), "NVRTC could not compile for sm_90");
}

}  // namespace
}  // namespace weft
