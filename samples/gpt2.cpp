// The published GPT-2 continues a prompt, after fine-tuning on a text if one is given.
#include <weft/weft.h>

#include <fmt/format.h>

#include "common/command_line.h"
#include "common/text.h"
#include "common/training.h"
#include "gpt2_support/model.h"
#include "tokenizer/tokenizer.h"

using namespace weft;

int main(int argc, char** argv) {
  std::string folder;
  std::string prompt = "The best way to learn how a neural network works is";
  int64_t length = 40;
  double temperature = 0;
  std::string file;
  int64_t steps = 50;
  int64_t batch_size = 2;
  int64_t context = 128;
  double learning_rate = 5e-5;
  std::string tuned_file;
  samples::CommandLine command_line("Continues a prompt with GPT-2, and fine-tunes it on a text.");
  command_line.add_input("--model", folder,
                         "Folder with model.safetensors, config.json, vocab.json and merges.txt",
                         gpt2::model_files);
  command_line.add("--prompt", prompt, "What to continue");
  command_line.add("--length", length, "Most tokens to write", 0);
  command_line.add("--temperature", temperature, "0 always takes the likeliest token");
  command_line.add_input("--data", file, "A text file to fine-tune on first");
  command_line.add("--steps", steps, "Fine-tuning steps");
  command_line.add("--batch-size", batch_size, "Stretches of text in a step");
  command_line.add("--context", context, "Tokens in each stretch");
  command_line.add("--learning-rate", learning_rate, "AdamW's learning rate");
  command_line.add_output("--save", tuned_file, "Where to write the fine-tuned model.safetensors");
  samples::Training training(command_line, {{"--model", "--prompt", "--length", "--temperature",
                                             "--data", "--steps", "--save"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    if (folder.empty())
      throw Error("--model must name a folder with the files of openai-community/gpt2");
    if (file.empty() && (training.keeps_files() || !tuned_file.empty())) {
      throw Error("--checkpoint, --plot and --save are for fine-tuning, which needs --data");
    }
    const gpt2::Config config(folder);
    const samples::Tokenizer tokenizer(folder);
    const gpt2::Model model(config);
    std::vector<int64_t> unread = tokenizer.encode(prompt);
    if (unread.empty() || std::ssize(unread) + length > config.context) {
      throw Error(
          fmt::format("the prompt has {} tokens: it needs one, and with --length at most {}",
                      unread.size(), config.context));
    }

    const Dim some = Dim::dynamic(1, config.context);
    const Node tokens = placeholder("tokens", {1, some}, DType::i64);
    const Node position = placeholder("position", {}, DType::i64);
    nn::Pass decoding;
    const Node next = model.next_logits(tokens, position, decoding);
    Executor executor(options);
    gpt2::load_weights(executor, next, folder);
    const Function decode = executor.compile({tokens, position}, {next}, decoding.updates);

    if (!file.empty()) {
      const std::vector<int64_t> text = tokenizer.encode(samples::read_text(file));
      const Node x = placeholder("x", {batch_size, some}, DType::i64);
      const Node y = placeholder("y", {batch_size, some}, DType::i64);
      const Node loss = cross_entropy(model.logits(x, {.training = true}), y);
      const Function step =
          executor.compile({x, y}, {loss}, AdamW({.learning_rate = learning_rate}).minimize(loss));
      training.depends_on({Tensor::borrow({text.size()}, text)});
      training.run(executor, {.steps = steps, .report_every = 10}, [&](int64_t k) {
        return step(samples::next_token_batch(text, batch_size, context, options.seed, k))[0]
            .item<double>();
      });
      if (!tuned_file.empty())
        save_safetensors(tuned_file, executor.weights({loss}), {{"format", "pt"}});
    }

    // The first call reads the whole prompt, and each later one a single token.
    std::mt19937_64 engine(options.seed);
    fmt::print("{}", prompt);
    for (int64_t written = 0, read = 0; written < length; ++written) {
      const Tensor logits =
          decode({Tensor::of({1, unread.size()}, unread), Tensor::full({}, read, DType::i64)})[0];
      read += std::ssize(unread);
      unread = {samples::sample_token(logits, temperature, engine)};
      if (tokenizer.is_special(unread[0])) break;
      fmt::print("{}", samples::printable(tokenizer.decode(unread[0])));
      std::fflush(stdout);
    }
    fmt::print("\n");
  });
}
