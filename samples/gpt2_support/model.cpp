#include "gpt2_support/model.h"

#include <fmt/format.h>

namespace gpt2 {

using namespace weft;

namespace {

// Every weight is restored from the file, so none needs a random start.
const nn::EmbeddingOptions kRestored{.weight_init = init::zeros()};

Node cache(const std::string& name, const Config& config) {
  return variable(name, {1, config.heads, config.context, config.width / config.heads},
                  init::zeros(), {.trainable = false, .persistent = false});
}

}  // namespace

Model::Dense::Dense(const std::string& name, int64_t in, int64_t out)
    : weight(variable(name + ".weight", {in, out}, init::zeros())),
      bias(variable(name + ".bias", {out}, init::zeros())) {}

Node Model::Dense::operator()(const Node& x) const { return matmul(x, weight) + bias; }

Model::Block::Block(const std::string& name, const Config& config)
    : ln_1(name + ".ln_1", config.width, {.eps = config.eps}),
      c_attn(name + ".attn.c_attn", config.width, 3 * config.width),
      attn_proj(name + ".attn.c_proj", config.width, config.width),
      ln_2(name + ".ln_2", config.width, {.eps = config.eps}),
      c_fc(name + ".mlp.c_fc", config.width, 4 * config.width),
      mlp_proj(name + ".mlp.c_proj", 4 * config.width, config.width),
      drop(name + ".drop", config.dropout),
      cached_keys(cache(name + ".cached_keys", config)),
      cached_values(cache(name + ".cached_values", config)) {}

Model::Model(const Config& config)
    : config_(config),
      wte_("wte", config.vocabulary, config.width, kRestored),
      wpe_("wpe", config.context, config.width, kRestored),
      drop_("drop", config.dropout),
      ln_f_("ln_f", config.width, {.eps = config.eps}) {
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    blocks_.emplace_back(fmt::format("h.{}", layer), config);
  }
}

Node Model::transform(const Node& tokens, const Node& positions, const nn::Pass& pass,
                      const Attend& attend) const {
  Node x = drop_(wte_(tokens) + wpe_(positions), pass);
  for (const Block& block : blocks_) {
    const Node heads = unflatten(block.c_attn(block.ln_1(x)), -1, {3 * config_.heads, -1});
    const std::vector<Node> qkv = split(swapaxes(heads, 1, 2), 3, 1);
    const Node mixed = flatten(swapaxes(attend(block, qkv[0], qkv[1], qkv[2]), 1, 2), 2);
    x += block.drop(block.attn_proj(mixed), pass);
    x += block.drop(block.mlp_proj(gelu(block.c_fc(block.ln_2(x)), {.approximate = true})), pass);
  }
  return ln_f_(x);
}

Node Model::logits(const Node& tokens, const nn::Pass& pass) const {
  const auto attend = [](const Block&, const Node& q, const Node& k, const Node& v) {
    return attention(q, k, v, {.causal = true});
  };
  return matmul(transform(tokens, arange(dim(tokens, 1)), pass, attend), transpose(wte_.weight));
}

Node Model::next_logits(const Node& tokens, const Node& position, nn::Pass& pass) const {
  const Node positions = position + arange(dim(tokens, 1));
  const Node sees = arange(config_.context) <= expand_dims(positions, 1);
  const auto extended = [&](const Node& cached, const Node& fresh) {
    Node all = dynamic_update_slice(cached, fresh, 2, position);
    pass.updates.push_back({cached, all});
    return all;
  };
  const auto attend = [&](const Block& block, const Node& q, const Node& k, const Node& v) {
    const Node keys = extended(block.cached_keys, k);
    return attention(q, keys, extended(block.cached_values, v), {.mask = sees});
  };
  const Node last = slice(transform(tokens, positions, pass, attend), 1, -1, dim(tokens, 1));
  return flatten(matmul(last, transpose(wte_.weight)));
}

}  // namespace gpt2
