// Writes what the llama sample's model and tokenizer make of two texts, for main.py to compare.
// usage: weft_oracle_llama MODEL_FOLDER PROMPT LONG_TEXT_FILE OUTPUT_FILE
#include <weft/weft.h>

#include "common/text.h"
#include "llama_support/model.h"

using namespace weft;

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::filesystem::path folder = argv[1];
  const samples::Tokenizer tokenizer(folder, llama::tokenizer_options(folder));
  const auto encoded = [&](const std::string& text) {
    const std::vector<int64_t> tokens = tokenizer.encode(text);
    return Tensor::of({1, tokens.size()}, tokens);
  };
  State results{{"tokens", encoded(argv[2])},
                {"long_tokens", encoded(samples::read_text(argv[3]))}};

  const llama::Config config(folder);
  const llama::Model model(config, DType::f32);
  const Node tokens = constant(results["tokens"]);
  const int64_t length = results["tokens"].size();
  const Node logits = model.logits(tokens);
  Executor executor;
  executor.load_weights({logits}, load_safetensors(folder / "model.safetensors"),
                        {.allow_missing = true});
  results["logits"] = executor.evaluate(logits);

  // Through the cache: half of the prompt at once, then token by token.
  const llama::Cache cache(config, length, DType::f32);
  const Node position = placeholder("position", {}, DType::i64);
  const Node part = placeholder("part", {1, Dim::dynamic(1)}, DType::i64);
  nn::Pass pass;
  const Node next = model.next_logits(part, position, cache, pass);
  const Function decode = executor.compile({part, position}, {next}, pass.updates);
  for (int64_t read = 0, count = length / 2; read < length; read += std::exchange(count, 1)) {
    results["cached." + std::to_string(read + count - 1)] = decode(
        {evaluate(slice(tokens, 1, read, read + count)), Tensor::full({}, read, DType::i64)})[0];
  }
  save_safetensors(argv[4], results);
}
