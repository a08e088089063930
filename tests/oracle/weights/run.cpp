// Loads PyTorch's weights into a model as docs/pytorch.md says, runs it, and saves them again.
// usage: weft_oracle_weights resnet18|tied WEIGHTS_FILE INPUT_FILE OUTPUT_FILE SAVED_WEIGHTS_FILE
#include <weft/weft.h>

using namespace weft;

namespace {

Node resnet18(Node x) {
  nn::Pass pass;
  const auto normed = [&](const std::string& conv, const std::string& norm, const Node& input,
                          int64_t channels, int64_t size, int64_t stride) {
    const nn::Conv2d layer(conv, input.shape()[1].value(), channels, size,
                           {.stride = stride, .padding = size / 2, .bias = false});
    return nn::BatchNorm(norm, channels)(layer(input), pass);
  };
  x = max_pool2d(relu(normed("conv1", "bn1", x, 64, 7, 2)), 3, {.stride = 2, .padding = 1});
  for (int stage = 1, channels = 64; stage <= 4; ++stage, channels *= 2) {
    for (int block = 0; block < 2; ++block) {
      const std::string name = "layer" + std::to_string(stage) + "." + std::to_string(block);
      const int stride = stage > 1 && block == 0 ? 2 : 1;
      Node y = relu(normed(name + ".conv1", name + ".bn1", x, channels, 3, stride));
      y = normed(name + ".conv2", name + ".bn2", y, channels, 3, 1);
      if (stride > 1)
        x = normed(name + ".downsample.0", name + ".downsample.1", x, channels, 1, stride);
      x = relu(x + y);
    }
  }
  return nn::Linear("fc", 512, 1000)(flatten(adaptive_avg_pool2d(x, 1), 1));
}

Node tied_model(const Node& tokens) {
  const nn::Embedding table("table", 11, 6);
  return matmul(tanh(nn::Linear("mix", 6, 6)(table(tokens))), transpose(table.weight));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const bool is_tied = argv[1] == std::string("tied");
  const Node input = constant(load_safetensors(argv[3]).at("input"));
  const Node output = is_tied ? tied_model(input) : resnet18(input);
  const TiedNames tied = is_tied ? TiedNames{{"head.weight", "table.weight"}} : TiedNames{};
  Executor executor;
  executor.load_weights({output}, load_safetensors(argv[2]), {.tied = tied});
  save_safetensors(argv[4], {{"output", executor.evaluate(output)}});
  save_safetensors(argv[5], executor.weights({output}, {.tied = tied}));
}
