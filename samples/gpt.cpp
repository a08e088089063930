// A small transformer learns to predict the next byte of a text, and then writes some.
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/text.h"
#include "common/training.h"

using namespace weft;

struct Config {
  int64_t layers = 4;
  int64_t width = 128;
  int64_t heads = 4;
  int64_t context = 64;
  double dropout = 0;
};

struct Block {
  Block(const std::string& name, const Config& config)
      : norm1(name + ".norm1", config.width),
        attend(name + ".attention", config.width, config.heads),
        norm2(name + ".norm2", config.width),
        expand(name + ".expand", config.width, 4 * config.width),
        shrink(name + ".shrink", 4 * config.width, config.width),
        drop(name + ".drop", config.dropout) {}

  Node operator()(Node x, const nn::Pass& pass) const {
    x += drop(attend(norm1(x), {.causal = true}), pass);
    return x + drop(shrink(gelu(expand(norm2(x)), {.approximate = true})), pass);
  }

  nn::LayerNorm norm1;
  nn::MultiheadAttention attend;
  nn::LayerNorm norm2;
  nn::Linear expand;
  nn::Linear shrink;
  nn::Dropout drop;
};

struct Gpt {
  explicit Gpt(const Config& config)
      : bytes("bytes", 256, config.width, {.weight_init = init::normal(0, 0.05)}),
        positions("positions", config.context, config.width,
                  {.weight_init = init::normal(0, 0.05)}),
        norm("norm", config.width) {
    for (int i = 0; i < config.layers; ++i)
      blocks.emplace_back(fmt::format("blocks.{}", i), config);
  }

  // From (batch, length) to logits. The embedding doubles as the output layer.
  Node operator()(const Node& text, const nn::Pass& pass = {}) const {
    Node x = bytes(text) + positions(arange(dim(text, 1)));
    for (const Block& block : blocks) x = block(x, pass);
    return matmul(norm(x), transpose(bytes.weight));
  }

  nn::Embedding bytes;
  nn::Embedding positions;
  nn::LayerNorm norm;
  std::vector<Block> blocks;
};

int main(int argc, char** argv) {
  Config config;
  std::string file;
  std::string prompt = "The ";
  int64_t steps = 2000;
  int64_t batch_size = 12;
  int64_t length = 300;
  double learning_rate = 2e-3;
  double temperature = 0.7;
  samples::CommandLine command_line(
      "Trains a byte-level transformer on a text, and continues a prompt.", samples::Ranks::many);
  command_line.add_input("--data", file, "Any text file; by default Debian's fortunes",
                         samples::text_files);
  command_line.add("--steps", steps, "Training steps");
  command_line.add("--batch-size", batch_size,
                   "Stretches of text in a step, on all ranks together");
  command_line.add("--learning-rate", learning_rate, "AdamW's highest learning rate");
  command_line.add("--layers", config.layers, "Transformer blocks");
  command_line.add("--width", config.width, "Features for each byte");
  command_line.add("--heads", config.heads, "Attention heads");
  command_line.add("--context", config.context, "Bytes that the model sees");
  command_line.add("--dropout", config.dropout, "Dropout probability");
  command_line.add("--prompt", prompt, "What to continue");
  command_line.add("--length", length, "Bytes to write", 0);
  command_line.add("--temperature", temperature, "0 always takes the likeliest byte");
  samples::Training training(command_line, {{"--data", "--prompt", "--length", "--temperature"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    if (prompt.empty()) throw Error("the prompt is empty");
    const auto as_tokens = [](const std::string& text) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
      return std::vector<int64_t>(bytes, bytes + text.size());
    };
    std::string corpus;
    for (const auto& part : samples::text_files(file)) corpus += samples::read_text(part);
    const std::vector<int64_t> all = as_tokens(corpus);
    const std::span train = std::span(all).first(all.size() - all.size() / 10);
    const std::vector<Tensor> held_out =
        samples::next_token_batch(std::span(all).last(all.size() / 10), 128, config.context, 0, 0);

    const Gpt model(config);
    const Shape shape{Dim::dynamic(), Dim::dynamic(1, config.context)};
    const Node x = placeholder("x", shape, DType::i64);
    const Node y = placeholder("y", shape, DType::i64);
    const Node loss = cross_entropy(model(x, {.training = true}), y);
    const Node logits = model(x);

    const std::vector<Node> weights = trainable_variables(loss);
    const AdamW adamw(
        {.learning_rate = schedule::warmup_cosine(learning_rate, steps / 20, steps),
         .weight_decay = [](const Node& w) { return w.shape().rank() > 1 ? 0.1 : 0; }});
    Executor executor(options);
    const DataParallel parallel(dim(x, 0));
    const std::vector<Node> clipped = clip_by_global_norm(parallel.gradients(loss, weights), 1);
    const Function step =
        executor.compile({x, y}, {parallel.mean(loss)}, adamw.apply(weights, clipped));
    const Function validate = executor.compile({x, y}, {cross_entropy(logits, y)});
    const Function predict = executor.compile({x}, {slice(logits, 1, -1, config.context)});

    const auto validation = [&] {
      return fmt::format("validation loss: {:.4f}", validate(held_out)[0].item<double>());
    };
    training.depends_on({Tensor::borrow({all.size()}, all)});
    training.run(
        executor, {.steps = steps, .report_every = 200, .note = validation}, [&](int64_t k) {
          const std::vector<Tensor> batch =
              samples::next_token_batch(train, batch_size, config.context, options.seed, k);
          return step(take_shard(batch, command_line.shard()))[0].item<double>();
        });

    std::mt19937_64 engine(options.seed);
    std::vector<int64_t> text = as_tokens(prompt);
    for (int64_t written = 0; written < length; ++written) {
      const std::span recent = std::span(text).last(std::min(std::ssize(text), config.context));
      const Tensor next = predict({Tensor::borrow({1, recent.size()}, recent)})[0];
      text.push_back(samples::sample_token(next, temperature, engine));
    }
    fmt::print("\n{}\n\n{}\n", samples::printable(std::string(text.begin(), text.end())),
               validation());
  });
}
