// Llama, with the variable names of the transformers library.
#pragma once

#include <weft/weft.h>

#include "llama_support/config.h"

namespace llama {

using weft::Node;

/// The keys and values of the tokens so far, for each layer.
struct Cache {
  Cache(const Config& config, int64_t capacity, weft::DType dtype);

  std::vector<Node> keys;
  std::vector<Node> values;
};

/// The published weights are frozen. The query and value projections have a LoRA beside them.
class Model {
 public:
  Model(const Config& config, weft::DType dtype, const weft::nn::LoraOptions& lora = {});

  /// From tokens (batch, length) to logits (batch, length, vocabulary), with the LoRAs.
  Node logits(const Node& tokens) const;
  /// The updates that move the LoRAs into the published weights.
  weft::Updates merge() const;

  /// The logits after the last of `tokens`, (1, length), which stand at `position` of one text. It
  /// uses the published weights alone. The pass gets the updates that extend the cache.
  Node next_logits(const Node& tokens, const Node& position, const Cache& cache,
                   weft::nn::Pass& pass) const;

 private:
  struct Block {
    Block(const std::string& name, const Config& config, weft::DType dtype,
          const weft::nn::LoraOptions& lora);

    weft::nn::RmsNorm attention_norm;
    weft::nn::Lora query;
    weft::nn::Linear key;
    weft::nn::Lora value;
    weft::nn::Linear output;
    weft::nn::RmsNorm mlp_norm;
    weft::nn::Linear gate;
    weft::nn::Linear up;
    weft::nn::Linear down;
  };

  using Attend = std::function<Node(size_t layer, const Node& q, const Node& k, const Node& v)>;

  Node transform(const Node& tokens, const Node& positions, bool with_lora,
                 const Attend& attend) const;

  Config config_;
  weft::nn::Embedding embedding_;
  std::vector<Block> blocks_;
  weft::nn::RmsNorm norm_;
  Node head_;
};

}  // namespace llama
