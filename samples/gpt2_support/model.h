// GPT-2, with the variable names and layouts of its published model.safetensors.
#pragma once

#include <weft/weft.h>

#include <filesystem>
#include <string>
#include <vector>

namespace gpt2 {

using weft::Node;

/// What config.json says.
struct Config {
  explicit Config(const std::filesystem::path& folder);

  int64_t layers;
  int64_t heads;
  int64_t width;
  int64_t context;
  int64_t vocabulary;
  double eps;
  double dropout;
};

/// Gives the variables under `node` their values from the folder's model.safetensors.
void load_weights(weft::Executor& executor, const Node& node, const std::filesystem::path& folder);

class Model {
 public:
  explicit Model(const Config& config);

  /// From tokens (batch, length) to logits (batch, length, vocabulary).
  Node logits(const Node& tokens, const weft::nn::Pass& pass = {}) const;

  /// The logits after the last of `tokens`, (1, length), which stand at `position` of one text.
  /// Earlier keys and values come from a cache, and the pass gets the updates that extend it.
  Node next_logits(const Node& tokens, const Node& position, weft::nn::Pass& pass) const;

 private:
  /// Unlike nn::Linear, it stores its weight as (in, out).
  struct Dense {
    Dense(const std::string& name, int64_t in, int64_t out);
    Node operator()(const Node& x) const;

    Node weight;
    Node bias;
  };

  struct Block {
    Block(const std::string& name, const Config& config);

    weft::nn::LayerNorm ln_1;
    Dense c_attn;
    Dense attn_proj;
    weft::nn::LayerNorm ln_2;
    Dense c_fc;
    Dense mlp_proj;
    weft::nn::Dropout drop;
    Node cached_keys;
    Node cached_values;
  };

  using Attend = std::function<Node(const Block&, const Node& q, const Node& k, const Node& v)>;

  Node transform(const Node& tokens, const Node& positions, const weft::nn::Pass& pass,
                 const Attend& attend) const;

  Config config_;
  weft::nn::Embedding wte_;
  weft::nn::Embedding wpe_;
  weft::nn::Dropout drop_;
  std::vector<Block> blocks_;
  weft::nn::LayerNorm ln_f_;
};

/// All that the sample reads of the published folder.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& folder);

}  // namespace gpt2
