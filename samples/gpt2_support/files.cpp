// Reads the published folder's configuration and weights.
#include <weft/io/safetensors.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "gpt2_support/model.h"

namespace gpt2 {

Config::Config(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.json";
  try {
    const auto json = nlohmann::json::parse(samples::read_text(path));
    layers = json.at("n_layer");
    heads = json.at("n_head");
    width = json.at("n_embd");
    context = json.at("n_positions");
    vocabulary = json.at("vocab_size");
    eps = json.value("layer_norm_epsilon", 1e-5);
    dropout = json.value("resid_pdrop", 0.1);
    if (heads < 1 || width % heads != 0) throw weft::Error("n_head does not divide n_embd");
    if (json.value("activation_function", "gelu_new") != "gelu_new") {
      throw weft::Error("the activation_function is not gelu_new");
    }
  } catch (const std::exception& error) {
    throw weft::Error(
        fmt::format("no GPT-2 configuration in '{}': {}", path.string(), error.what()));
  }
}

std::vector<std::filesystem::path> model_files(const std::filesystem::path& folder) {
  return {folder / "model.safetensors", folder / "config.json", folder / "vocab.json",
          folder / "merges.txt"};
}

// The file also holds each layer's causal mask, and some files have a prefix.
void load_weights(weft::Executor& executor, const Node& node, const std::filesystem::path& folder) {
  executor.load_weights({node}, weft::load_safetensors(folder / "model.safetensors"),
                        {.allow_extra = true, .strip_prefix = "transformer."});
}

}  // namespace gpt2
