// What plans ask of the device. Nothing runs here; the scenarios check the values.
#include "cuda/scenarios.h"
#include "cuda/stand_in/stand_in.h"

namespace weft {
namespace {

using detail::cuda::Activation;
using detail::cuda::GemmCall;

class CudaLaunches : public testing::Test {
 protected:
  CudaLaunches() { lab.only_collects = true; }

  Function run(const Nodes& outputs, const Updates& updates = {},
               const detail::cuda::Limits& limits = {}) {
    lab.bytes_of_launches.clear();
    lab.gemms.clear();
    Function function =
        Executor({.device = stand_in::device(lab, limits)}).compile({}, outputs, updates);
    function();
    return function;
  }

  static Node zeros_of(const Shape& shape, DType dtype = DType::f32) {
    return given(Tensor::zeros(shape, dtype));
  }

  stand_in::Lab lab;
};

TEST_F(CudaLaunches, SoftmaxAndLayerNormAreOneEach) {
  const Node x = zeros_of({4, 6, 64});
  for (const Node& y : {softmax(x), layer_norm(x)}) {
    run({y});
    EXPECT_EQ(lab.bytes_of_launches.size(), 1);
  }
}

TEST_F(CudaLaunches, ReshapesTransposesAndHalvesReachCublasWithoutAny) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::f16}) {
    const Node b = reshape(zeros_of({3 * 5 * 8}, dtype), {3, 5, 8});
    run({matmul(swapaxes(zeros_of({3, 8, 6}, dtype), 1, 2), swapaxes(b, 1, 2))});
    ASSERT_EQ(lab.gemms.size(), 1);
    const GemmCall& call = lab.gemms[0];
    EXPECT_TRUE(call.dtype == dtype && call.result_dtype == dtype && call.batches == 3 &&
                call.a.transposed && call.b.transposed);
    EXPECT_EQ(lab.bytes_of_launches.size(), 0);
  }
}

TEST_F(CudaLaunches, ABiasAndAnActivationGoIntoTheEpilogue) {
  const Node sums = nn::Linear("fc", 16, 8, {.dtype = DType::bf16})(zeros_of({4, 16}, DType::bf16));
  for (const auto& [y, activation, launches] :
       {std::tuple{relu(sums), Activation::relu, 0},
        {gelu(sums, {.approximate = true}), Activation::tanh_gelu, 0},
        {gelu(sums), Activation::none, 1},
        {relu(sums) + sums, Activation::none, 1}}) {
    run({y});
    EXPECT_TRUE(lab.gemms.at(0).has_bias);
    EXPECT_EQ(lab.gemms[0].activation, activation);
    EXPECT_EQ(lab.bytes_of_launches.size(), launches);
  }
}

TEST_F(CudaLaunches, AnOddVocabularyIsPaddedAndItsLossIsOneRunOverTheRows) {
  constexpr int64_t kRows = 256;
  constexpr int64_t kWords = 9001;
  const Nodes x{zeros_of({kRows, 64}, DType::bf16), zeros_of({kWords, 64}, DType::bf16)};
  const Node logits = cast(matmul(x[0], transpose(x[1])), DType::f32);
  run(gradients(cross_entropy(logits, zeros_of({kRows}, DType::i64)), x));
  ASSERT_EQ(lab.gemms.size(), 3);
  for (const GemmCall& call : lab.gemms) {
    EXPECT_EQ(call.result_dtype, DType::bf16);
    for (const int64_t length :
         {call.m, call.n, call.k, call.a.leading, call.b.leading, call.c.leading})
      EXPECT_EQ(length % 8, 0);
  }
  // One reads the logits and writes their gradient, both in bf16. No other touches either.
  const std::vector<int64_t>& bytes = lab.bytes_of_launches;
  constexpr int64_t kLogitBytes = kRows * kWords * 2;
  EXPECT_EQ(std::ranges::count_if(bytes, [](int64_t moved) { return moved > 0.9 * kLogitBytes; }),
            1);
  EXPECT_LT(std::ranges::max(bytes), 2.1 * kLogitBytes);
}

TEST_F(CudaLaunches, TheOptimizerTakesAFewForAllVariables) {
  const auto launches_for = [&](int layers) {
    Node x = zeros_of({256, 64});
    for (int layer = 0; layer < layers; ++layer)
      x = nn::Linear(std::to_string(layer), 64, 64, {.bias = false})(x);
    run({}, Adam().minimize(reduce_sum(x)));
    return lab.bytes_of_launches.size();
  };
  EXPECT_EQ(launches_for(40), launches_for(4));
}

TEST_F(CudaLaunches, SumsOverTheSameInputsAreOnePass) {
  const Node x = zeros_of({64, 32});
  run({reduce_sum(x, 0), reduce_max(x, 0), reduce_mean(exp(x), 0)});
  EXPECT_EQ(lab.bytes_of_launches.size(), 1);
}

TEST_F(CudaLaunches, ATurnedOperandGoesThroughSharedMemory) {
  run({transpose(zeros_of({64, 48})) + zeros_of({48, 64})});
  ASSERT_EQ(lab.compiler.sources().size(), 1);
  EXPECT_THAT(lab.compiler.sources()[0].text, testing::HasSubstr("__shared__ f32"));
}

TEST_F(CudaLaunches, ThePlanSaysWhatCudnnTakes) {
  const Node images = zeros_of({2, 8, 6, 6}, DType::bf16);
  const Node heads = zeros_of({2, 3, 8}, DType::bf16);
  const Nodes both{conv2d(images, zeros_of({8, 8, 3, 3}, DType::bf16)),
                   attention(heads, heads, heads)};
  using testing::HasSubstr;
  EXPECT_THAT(run(both).describe_plan(),
              AllOf(HasSubstr(": convolution ("), HasSubstr(": attention (")));
  EXPECT_TRUE(lab.gemms.empty());
  for (const detail::cuda::DnnCall& call : lab.dnn_calls)
    EXPECT_EQ(call.tensors[0].dtype, DType::bf16);
  lab.has_cudnn = false;
  EXPECT_THAT(run(both).describe_plan(),
              Not(AnyOf(HasSubstr(": convolution"), HasSubstr(": attention"))));
}

TEST_F(CudaLaunches, WithoutCudnnAConvolutionKeepsItsHalvesAndTakesTheBatchInPieces) {
  lab.has_cudnn = false;
  const Node weight = zeros_of({2, 4, 7, 7}, DType::bf16);
  const Node y = conv2d(zeros_of({8, 4, 20, 20}, DType::bf16), weight, {.padding = 3});
  constexpr int64_t kPatchBytes = 8 * 20 * 20 * 4 * 7 * 7 * 2;
  for (const Node& output : {y, vjp(y, {weight}, zeros_of(y.shape(), DType::bf16))[0]}) {
    const Function f = run({output}, {}, {.packed_bytes = kPatchBytes / 7});
    ASSERT_EQ(lab.gemms.size(), 8);
    for (const GemmCall& call : lab.gemms) {
      EXPECT_EQ(call.dtype, DType::bf16);
      EXPECT_EQ(output.is(y) ? call.n : call.k, 20 * 20);
    }
    EXPECT_LT(f.stats().arena_bytes, kPatchBytes / 4);
  }
}

}  // namespace
}  // namespace weft
