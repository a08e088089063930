#include "llama_support/model.h"

#include <fmt/format.h>

namespace llama {

using namespace weft;

namespace {

nn::Linear frozen_linear(const std::string& name, int64_t in, int64_t out, DType dtype) {
  return {name, in, out, {.bias = false, .dtype = dtype, .trainable = false}};
}

nn::RmsNorm frozen_norm(const std::string& name, const Config& config, DType dtype) {
  return {name, config.width, {.eps = config.eps, .dtype = dtype, .trainable = false}};
}

}  // namespace

Cache::Cache(const Config& config, int64_t capacity, DType dtype) {
  const Shape shape{1, config.key_heads, capacity, config.head_width};
  const VariableOptions scratch{.dtype = dtype, .trainable = false, .persistent = false};
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    keys.push_back(variable(fmt::format("cache.{}.keys", layer), shape, init::zeros(), scratch));
    values.push_back(
        variable(fmt::format("cache.{}.values", layer), shape, init::zeros(), scratch));
  }
}

Model::Block::Block(const std::string& name, const Config& c, DType dtype,
                    const nn::LoraOptions& lora)
    : attention_norm(frozen_norm(name + ".input_layernorm", c, dtype)),
      query(frozen_linear(name + ".self_attn.q_proj", c.width, c.heads * c.head_width, dtype),
            lora),
      key(frozen_linear(name + ".self_attn.k_proj", c.width, c.key_heads * c.head_width, dtype)),
      value(frozen_linear(name + ".self_attn.v_proj", c.width, c.key_heads * c.head_width, dtype),
            lora),
      output(frozen_linear(name + ".self_attn.o_proj", c.heads * c.head_width, c.width, dtype)),
      mlp_norm(frozen_norm(name + ".post_attention_layernorm", c, dtype)),
      gate(frozen_linear(name + ".mlp.gate_proj", c.width, c.hidden_width, dtype)),
      up(frozen_linear(name + ".mlp.up_proj", c.width, c.hidden_width, dtype)),
      down(frozen_linear(name + ".mlp.down_proj", c.hidden_width, c.width, dtype)) {}

Model::Model(const Config& config, DType dtype, const nn::LoraOptions& lora)
    : config_(config),
      embedding_("model.embed_tokens", config.vocabulary, config.width,
                 {.dtype = dtype, .trainable = false}),
      norm_(frozen_norm("model.norm", config, dtype)),
      head_(config.ties_embeddings
                ? embedding_.weight
                : frozen_linear("lm_head", config.width, config.vocabulary, dtype).weight) {
  for (int64_t layer = 0; layer < config.layers; ++layer)
    blocks_.emplace_back(fmt::format("model.layers.{}", layer), config, dtype, lora);
}

Node Model::transform(const Node& tokens, const Node& positions, bool with_lora,
                      const Attend& attend) const {
  const auto heads_of = [&](const Node& x) {
    return swapaxes(unflatten(x, -1, {-1, config_.head_width}), 1, 2);
  };
  const RopeOptions turn{.base = config_.rope_base, .positions = positions};
  Node x = embedding_(tokens);
  for (size_t layer = 0; layer < blocks_.size(); ++layer) {
    const Block& block = blocks_[layer];
    const Node seen = block.attention_norm(x);
    const Node q = heads_of(with_lora ? block.query(seen) : block.query.base(seen));
    const Node v = heads_of(with_lora ? block.value(seen) : block.value.base(seen));
    const Node mixed = attend(layer, rope(q, turn), rope(heads_of(block.key(seen)), turn), v);
    x += block.output(flatten(swapaxes(mixed, 1, 2), 2));
    const Node normed = block.mlp_norm(x);
    x += block.down(silu(block.gate(normed)) * block.up(normed));
  }
  return norm_(x);
}

Node Model::logits(const Node& tokens) const {
  const auto attend = [](size_t /*layer*/, const Node& q, const Node& k, const Node& v) {
    return attention(q, k, v, {.causal = true});
  };
  return matmul(transform(tokens, arange(dim(tokens, 1)), true, attend), transpose(head_));
}

Updates Model::merge() const {
  Updates updates;
  for (const Block& block : blocks_) updates = updates + block.query.merge() + block.value.merge();
  return updates;
}

Node Model::next_logits(const Node& tokens, const Node& position, const Cache& cache,
                        nn::Pass& pass) const {
  const Node positions = position + arange(dim(tokens, 1));
  const auto extended = [&](const Node& cached, const Node& fresh) {
    Node all = dynamic_update_slice(cached, fresh, 2, position);
    pass.updates.push_back({cached, all});
    return all;
  };
  const auto attend = [&](size_t layer, const Node& q, const Node& k, const Node& v) {
    const Node keys = extended(cache.keys[layer], k);
    const Node sees = arange(dim(keys, 2)) <= expand_dims(positions, 1);
    return attention(q, keys, extended(cache.values[layer], v), {.mask = sees});
  };
  const Node last = select(transform(tokens, positions, false, attend), 1, -1);
  return flatten(matmul(last, transpose(head_)));
}

}  // namespace llama
