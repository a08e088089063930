#include "llama_support/config.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace llama {
namespace {

using Json = nlohmann::json;

template <class Read>
void read_json(const std::filesystem::path& path, const Read& read) {
  try {
    read(Json::parse(samples::read_text(path)));
  } catch (const std::exception& error) {
    throw weft::Error(fmt::format("cannot use '{}': {}", path.string(), error.what()));
  }
}

// A key that is absent or null has its default, which is the value that is wanted.
void require_setting(const Json& settings, const char* key, const Json& wanted) {
  const Json found = settings.value(key, Json());
  if (!found.is_null() && found != wanted)
    throw weft::Error(fmt::format("{} is {}, but only {} works", key, found.dump(), wanted.dump()));
}

}  // namespace

Config::Config(const std::filesystem::path& folder) {
  read_json(folder / "config.json", [&](const Json& json) {
    // Newer files keep the base among these.
    const Json rope = json.value("rope_parameters", json);
    require_setting(json, "model_type", "llama");
    require_setting(json, "hidden_act", "silu");
    require_setting(json, "attention_bias", false);
    require_setting(json, "mlp_bias", false);
    require_setting(json, "rope_scaling", Json());
    require_setting(rope, "rope_type", "default");
    layers = json.at("num_hidden_layers");
    heads = json.at("num_attention_heads");
    key_heads = json.value("num_key_value_heads", heads);
    if (heads < 1 || key_heads < 1 || heads % key_heads != 0)
      throw weft::Error("num_key_value_heads does not divide num_attention_heads");
    width = json.at("hidden_size");
    head_width = json.value("head_dim", width / heads);
    hidden_width = json.at("intermediate_size");
    context = json.at("max_position_embeddings");
    vocabulary = json.at("vocab_size");
    eps = json.value("rms_norm_eps", 1e-6);
    rope_base = rope.value("rope_theta", 10000.0);
    ties_embeddings = json.value("tie_word_embeddings", false);
    // One number or a list: the loop serves both.
    for (const Json& token : json.value("eos_token_id", Json()))
      end_tokens.insert(token.get<int64_t>());
  });
}

samples::TokenizerOptions tokenizer_options(const std::filesystem::path& folder) {
  samples::TokenizerOptions options{.special_tokens = {}};
  read_json(folder / "tokenizer.json", [&](const Json& json) {
    for (const Json& token : json.at("added_tokens"))
      options.special_tokens.push_back(token.at("content"));
    const Json& all = json.at("pre_tokenizer");
    for (const Json& step : all.value("pretokenizers", Json::array({all}))) {
      if (step.at("type") == "Digits") {
        require_setting(step, "individual_digits", true);
        options.splits_digits = true;
      } else {
        require_setting(step, "type", "ByteLevel");
        require_setting(step, "add_prefix_space", false);
      }
    }
  });
  return options;
}

std::vector<std::filesystem::path> model_files(const std::filesystem::path& folder) {
  return {folder / "model.safetensors", folder / "config.json", folder / "tokenizer.json",
          folder / "vocab.json", folder / "merges.txt"};
}

}  // namespace llama
