// Times an ONNX model, or the same one written by hand. imported.py runs it.
// usage: weft_bench_onnx FILE|resnet18|minilm TOKENS     with 0 tokens, the input is one image
// It prints the seconds to the first result, those of a call, and its peak bytes at that first
// result.
#include <weft/onnx.h>
#include <weft/weft.h>

#include <fmt/format.h>
#include <sys/resource.h>

#include <chrono>

using namespace weft;

namespace {

using Nodes = std::vector<Node>;

// As the exporter leaves it, with each batch norm folded into its convolution.
Node resnet18(Node x) {
  int count = 0;
  const auto conv = [&](const Node& input, int64_t channels, int64_t size, int64_t stride) {
    return nn::Conv2d(std::to_string(count++), input.shape()[1].value(), channels, size,
                      {.stride = stride, .padding = size / 2})(input);
  };
  x = max_pool2d(relu(conv(x, 64, 7, 2)), 3, {.stride = 2, .padding = 1});
  for (int block = 0; block < 8; ++block) {
    const int64_t channels = 64 << (block / 2);
    const int64_t stride = block > 0 && block % 2 == 0 ? 2 : 1;
    const Node y = conv(relu(conv(x, channels, 3, stride)), channels, 3, 1);
    x = relu(y + (stride > 1 ? conv(x, channels, 1, stride) : x));
  }
  return nn::Linear("fc", 512, 1000)(reduce_mean(x, {2, 3}));
}

Node minilm(const Node& tokens, const Node& mask, const Node& segments) {
  constexpr int64_t kWidth = 384;
  int count = 0;
  const auto name = [&] { return std::to_string(count++); };
  const auto linear = [&](const Node& x, int64_t width) {
    return nn::Linear(name(), x.shape()[2].value(), width)(x);
  };
  const auto normed = [&](const Node& x) { return nn::LayerNorm(name(), kWidth)(x); };
  const auto heads = [&](const Node& x) {
    return swapaxes(unflatten(linear(x, kWidth), 2, {12, 32}), 1, 2);
  };
  Node x = nn::Embedding("words", 30522, kWidth)(tokens) +
           nn::Embedding("segments", 2, kWidth)(segments);
  x = normed(x + nn::Embedding("positions", 512, kWidth)(arange(dim(tokens, 1))));
  for (int layer = 0; layer < 6; ++layer) {
    const Node mixed =
        attention(heads(x), heads(x), heads(x), {.mask = expand_dims(mask == 1, {1, 2})});
    x = normed(x + linear(flatten(swapaxes(mixed, 1, 2), 2), kWidth));
    x = normed(x + linear(gelu(linear(x, 4 * kWidth)), kWidth));
  }
  return x;
}

Function compiled(const std::string& model, const std::vector<Tensor>& feeds) {
  if (model != "resnet18" && model != "minilm") {
    const OnnxModel loaded = load_onnx(model);
    return Executor().compile(loaded.inputs, loaded.outputs);
  }
  Nodes x;
  for (const Tensor& feed : feeds) x.push_back(placeholder("x", feed.shape(), feed.dtype()));
  return Executor().compile(
      x, {model == "minilm" ? minilm(x.at(0), x.at(1), x.at(2)) : resnet18(x[0])});
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * usage.ru_maxrss;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int64_t tokens = std::stoll(argv[2]);
  const std::vector<Tensor> feeds = tokens == 0
                                        ? std::vector{Tensor::full({1, 3, 224, 224}, 1)}
                                        : std::vector(3, Tensor::full({1, tokens}, 1, DType::i64));
  const double start = now();
  const Function model = compiled(argv[1], feeds);
  std::vector<Tensor> results;
  model.run(feeds, results);
  const double first = now() - start;
  const int64_t bytes = peak_bytes();

  std::vector<double> calls;
  while (now() < start + first + 1) {
    const double before = now();
    model.run(feeds, results);
    calls.push_back(now() - before);
  }
  std::ranges::sort(calls);
  fmt::print("{} {} {}\n", first, calls[calls.size() / 2], bytes);
}
