// Writes what the gpt2 sample's model and tokenizer make of two texts, for main.py to compare.
// usage: weft_oracle_gpt2 MODEL_FOLDER PROMPT LONG_TEXT_FILE OUTPUT_FILE
#include <weft/weft.h>

#include "common/text.h"
#include "gpt2_support/model.h"
#include "tokenizer/tokenizer.h"

using namespace weft;

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const samples::Tokenizer tokenizer(argv[1]);
  const gpt2::Model model{gpt2::Config(argv[1])};
  const auto encoded = [&](const std::string& text) {
    const std::vector<int64_t> tokens = tokenizer.encode(text);
    return Tensor::of({1, tokens.size()}, tokens);
  };
  State results{{"tokens", encoded(argv[2])},
                {"long_tokens", encoded(samples::read_text(argv[3]))}};

  const Node tokens = constant(results["tokens"]);
  const int64_t length = results["tokens"].size();
  const Node logits = model.logits(tokens);
  const Node loss = cross_entropy(slice(logits, 1, 0, -1), slice(tokens, 1, 1, length));
  const std::vector<Node> weights = trainable_variables(loss);
  std::vector<Node> outputs = gradients(loss, weights);
  outputs.push_back(logits);
  Executor executor;
  const Function backward = executor.compile({}, outputs);
  gpt2::load_weights(executor, loss, argv[1]);
  const std::vector<Tensor> values = backward();
  for (size_t i = 0; i < weights.size(); ++i)
    results["gradient." + name_of(weights[i])] = values[i];
  results["logits"] = values.back();

  // Through the cache: half of the prompt at once, then token by token.
  const Node position = placeholder("position", {}, DType::i64);
  for (const int64_t count : {length / 2, int64_t{1}}) {
    nn::Pass pass;
    const Node next = model.next_logits(dynamic_slice(tokens, 1, position, count), position, pass);
    const Function decode = executor.compile({position}, {next}, pass.updates);
    for (int64_t at = count > 1 ? 0 : length / 2; at < (count > 1 ? 1 : length); ++at) {
      results["cached." + std::to_string(at + count - 1)] =
          decode({Tensor::full({}, at, DType::i64)})[0];
    }
  }
  save_safetensors(argv[4], results);
}
