// The two models' steps with the least traffic between their products, convolutions and attention.
// All that lies between two of those is one launch, or two where a batch norm needs sums over the
// batch first. Each reads its inputs once, and writes only what a later launch must read. Vectors
// of one row, such as biases and statistics, are free.
#include "gpu/estimate.h"

namespace bench {
namespace {

constexpr int64_t kHalf = 2;
constexpr int64_t kSingle = 4;

class IdealWriter {
 public:
  /// Of so many multiply-adds, on operands and a result with so many elements of bf16.
  void product(int64_t multiply_adds, int64_t elements) {
    for (Estimate* estimate : {&step.products, &step.whole})
      estimate->add({kHalf * elements, 2 * multiply_adds, weft::DType::bf16});
  }
  void pass(int64_t elements, int64_t bytes_each) { step.whole.add({elements * bytes_each}); }

  /// A layer and its gradients, which are the same work on the same three tensors.
  void layer(int64_t multiply_adds, int64_t activations, int64_t weights, int products = 3) {
    for (int count = 0; count < products; ++count) product(multiply_adds, activations + weights);
    parameters += weights;
  }
  void linear(int64_t rows, int64_t in, int64_t out) {
    layer(rows * in * out, rows * (in + out), in * out);
  }

  /// It reads the gradient, reads and writes the master and its state, and writes the next bf16.
  void optimizer(int states) { pass(parameters, 2 * kHalf + 2 * (1 + states) * kSingle); }

  IdealStep step;
  int64_t parameters = 0;
};

}  // namespace

IdealStep perfectly_fused_gpt2() {
  constexpr int64_t kLength = 1024;
  constexpr int64_t kTokens = 16 * kLength;
  constexpr int64_t kWidth = 768;
  constexpr int64_t kHeads = 12;
  constexpr int64_t kWords = 50257;
  constexpr int64_t kStream = kTokens * kWidth;
  IdealWriter out;
  // Forwards it adds a branch to the f32 stream, and writes that and its norm. Backwards it reads
  // the stream and both gradients, and writes the stream's gradient in both types.
  const auto residual_and_norm = [&] {
    out.pass(kStream, 2 * kSingle + 2 * kHalf);
    out.pass(kStream, 3 * kSingle + 2 * kHalf);
  };
  for (int layer = 0; layer < 12; ++layer) {
    residual_and_norm();
    out.linear(kTokens, kWidth, 3 * kWidth);
    // Half of the scores are hidden. There are two products forwards, and five backwards. To be
    // deterministic, those write and read the gradients at the scores.
    out.product(2 * kStream * kLength / 2, 4 * kStream);
    out.product(5 * kStream * kLength / 2, 8 * kStream + 2 * kTokens * kHeads * kLength);
    out.linear(kTokens, kWidth, kWidth);
    residual_and_norm();
    out.linear(kTokens, kWidth, 4 * kWidth);
    out.pass(4 * kStream, 2 * kHalf);  // GELU
    out.pass(4 * kStream, 3 * kHalf);
    out.linear(kTokens, 4 * kWidth, kWidth);
  }
  residual_and_norm();
  out.linear(kTokens, kWidth, kWords);
  out.pass(kTokens * kWords, 2 * kHalf);  // The loss and its gradient.
  out.optimizer(2);
  return out.step;
}

IdealStep perfectly_fused_resnet18() {
  constexpr int64_t kBatch = 256;
  IdealWriter out;
  // Returns the elements of its output.
  const auto convolution = [&](int64_t in, int64_t channels, int64_t size, int64_t side,
                               int64_t stride) {
    const int64_t outputs = kBatch * side * side * channels;
    const int64_t inputs = kBatch * side * side * stride * stride * in;
    out.layer(outputs * in * size * size, inputs + outputs, in * channels * size * size,
              in == 3 ? 2 : 3);
    return outputs;
  };
  // The four passes of a batch norm with what is around it, by the tensors that each touches.
  const auto norm = [&](int64_t elements, const std::array<int, 4>& tensors) {
    for (const int count : tensors) out.pass(elements, count * kHalf);
  };

  // The first norm is fused with the pooling, whose output and choices are a quarter of its size.
  const int64_t first = convolution(3, 64, 7, 112, 2);
  const int64_t pooled_bytes = first / 4 * (kHalf + 1);
  out.pass(first, kHalf);
  out.pass(1, first * kHalf + pooled_bytes);
  out.pass(1, first * kHalf + pooled_bytes + first / 4 * kHalf);
  out.pass(1, 2 * first * kHalf + pooled_bytes + first / 4 * kHalf);

  for (int64_t block = 0, in = 64; block < 8; ++block) {
    const int64_t channels = 64 << (block / 2);
    const int64_t side = 56 >> (block / 2);
    const int64_t stride = channels / in;
    // Its statistics; the norm and relu; the sums of the gradient; the gradient.
    norm(convolution(in, channels, 3, side, stride), {1, 2, 2, 3});
    // The same with the shortcut. Backwards it also reads the shortcut's gradient and the block's
    // output, and writes the gradient at their sum.
    norm(convolution(channels, channels, 3, side, 1), {1, 3, 5, 3});
    // A shortcut's norm shares the other three launches, in which it adds an input and a gradient.
    if (stride > 1) out.pass(convolution(in, channels, 1, side, stride), 4 * kHalf);
    in = channels;
  }
  out.linear(kBatch, 512, 1000);
  out.optimizer(1);
  return out.step;
}

}  // namespace bench
