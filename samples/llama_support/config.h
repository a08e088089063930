// What the files of a published Llama say, apart from its weights.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <vector>

#include "tokenizer/tokenizer.h"

namespace llama {

/// From config.json. It refuses the variants that the model does not have.
struct Config {
  explicit Config(const std::filesystem::path& folder);

  int64_t layers;
  int64_t heads;
  int64_t key_heads;
  int64_t head_width;
  int64_t width;
  int64_t hidden_width;
  int64_t context;
  int64_t vocabulary;
  double eps;
  double rope_base;
  bool ties_embeddings;
  std::set<int64_t> end_tokens;
};

/// From tokenizer.json.
samples::TokenizerOptions tokenizer_options(const std::filesystem::path& folder);

/// All that the sample reads of the folder.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& folder);

}  // namespace llama
