// A published Llama continues a prompt or answers it, after fine-tuning with LoRA on a text if one
// is given.
#include <weft/weft.h>

#include <fmt/format.h>

#include <chrono>

#include "common/command_line.h"
#include "common/text.h"
#include "common/training.h"
#include "llama_support/model.h"

using namespace weft;

namespace {

// The form of a conversation that SmolLM2 was trained on.
std::string as_question(const std::string& prompt) {
  return fmt::format("<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n", prompt);
}

// The first call of `decode` reads the whole prompt, and each later one a single token.
void write_tokens(const Function& decode, std::vector<int64_t> unread, int64_t length,
                  const samples::Tokenizer& tokenizer, const llama::Config& config) {
  std::vector<double> seconds;
  for (int64_t read = 0; std::ssize(seconds) < length;) {
    const auto start = std::chrono::steady_clock::now();
    const Tensor next =
        decode({Tensor::of({1, unread.size()}, unread), Tensor::full({}, read, DType::i64)})[0];
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    read += std::ssize(unread);
    unread = {next.item<int64_t>()};
    if (config.end_tokens.contains(unread[0])) break;
    fmt::print("{}", samples::printable(tokenizer.decode(unread[0])));
    std::fflush(stdout);
  }
  fmt::print("\n");
  std::ranges::sort(seconds);
  if (seconds.size() > 4)
    fmt::print(stderr, "{:.1f} tokens a second\n", 1 / seconds[seconds.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  std::string folder;
  std::string prompt = "The best way to learn how a neural network works is";
  bool chat = false;
  int64_t length = 60;
  CategoricalOptions sampling{.temperature = 0};
  std::string dtype_name = "f32";
  std::string file;
  int64_t steps = 50;
  int64_t batch_size = 2;
  int64_t context = 128;
  nn::LoraOptions lora;
  double learning_rate = 1e-3;
  std::string tuned_file;
  samples::CommandLine command_line(
      "Continues a prompt with a Llama, and fine-tunes it with LoRA.");
  command_line.add_input("--model", folder, "Folder with the published files", llama::model_files);
  command_line.add("--prompt", prompt, "What to continue");
  command_line.add("--chat", chat, "Answer the prompt as a question");
  command_line.add("--length", length, "Most tokens to write", 0);
  command_line.add("--temperature", sampling.temperature, "0 always takes the likeliest token");
  command_line.add("--top-k", sampling.top_k, "Draw from so many of the likeliest; 0 is all", 0);
  command_line.add("--top-p", sampling.top_p, "Draw from the likeliest that have this probability");
  command_line.add("--dtype", dtype_name, "f32, or bf16 for half the memory");
  command_line.add_input("--data", file, "A text file to fine-tune on first");
  command_line.add("--steps", steps, "Fine-tuning steps");
  command_line.add("--batch-size", batch_size, "Stretches of text in a step");
  command_line.add("--context", context, "Tokens in each stretch");
  command_line.add("--rank", lora.rank, "The rank of each LoRA");
  command_line.add("--learning-rate", learning_rate, "Adam's learning rate");
  command_line.add_output("--save", tuned_file, "Where to write the merged model.safetensors");
  samples::Training training(
      command_line, {{"--model", "--prompt", "--chat", "--length", "--temperature", "--top-k",
                      "--top-p", "--data", "--steps", "--save"}});

  return command_line.run(argc, argv, [&](const ExecutorOptions& options) {
    if (folder.empty())
      throw Error(
          "--model must name a folder with the files of HuggingFaceTB/SmolLM2-135M-Instruct");
    if (dtype_name != "f32" && dtype_name != "bf16") throw Error("--dtype must be f32 or bf16");
    if (file.empty() && (training.keeps_files() || !tuned_file.empty()))
      throw Error("--checkpoint, --plot and --save are for fine-tuning, which needs --data");
    const DType dtype = dtype_name == "f32" ? DType::f32 : DType::bf16;
    const llama::Config config(folder);
    const samples::Tokenizer tokenizer(folder, llama::tokenizer_options(folder));
    const std::vector<int64_t> start = tokenizer.encode(chat ? as_question(prompt) : prompt);
    if (start.empty() || length > config.context - std::ssize(start)) {
      throw Error(
          fmt::format("the prompt has {} tokens: it needs one, and with --length at most {}",
                      start.size(), config.context));
    }

    const llama::Model model(config, dtype, lora);
    const llama::Cache cache(config, std::ssize(start) + length, dtype);
    const Node tokens = placeholder("tokens", {1, Dim::dynamic(1, config.context)}, DType::i64);
    const Node position = placeholder("position", {}, DType::i64);
    nn::Pass decoding;
    const Node next = categorical(model.next_logits(tokens, position, cache, decoding), sampling);

    // Loaded before anything is compiled, the file's tensors become the variables without a copy.
    Executor executor(options);
    executor.load_weights({next},
                          load_safetensors(std::filesystem::path(folder) / "model.safetensors"));

    if (!file.empty()) {
      const std::vector<int64_t> text = tokenizer.encode(samples::read_text(file));
      const Node x = placeholder("x", {batch_size, context}, DType::i64);
      const Node y = placeholder("y", {batch_size, context}, DType::i64);
      const Node loss = cross_entropy(cast(model.logits(x), DType::f32), y);
      const Function step =
          executor.compile({x, y}, {loss}, Adam({.learning_rate = learning_rate}).minimize(loss));
      training.depends_on({Tensor::borrow({text.size()}, text)});
      training.run(executor, {.steps = steps, .report_every = 10}, [&](int64_t k) {
        return step(samples::next_token_batch(text, batch_size, context, options.seed, k))[0]
            .item<double>();
      });
      executor.compile({}, {}, model.merge())();
      if (!tuned_file.empty())
        save_safetensors(tuned_file, executor.weights({next}), {{"format", "pt"}});
    }

    if (!chat) fmt::print("{}", prompt);
    write_tokens(executor.compile({tokens, position}, {next}, decoding.updates), start, length,
                 tokenizer, config);
  });
}
