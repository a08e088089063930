#include "model_parts.h"
#include "transformer.h"
#include "vision_networks.h"

namespace bench {
namespace {

using namespace weft;

using Inputs = std::vector<Node>;
using VisionNetwork = Node (*)(const Node&, nn::Pass&);

constexpr TransformerSize kGpt2{.layers = 12, .width = 768, .heads = 12};
constexpr TransformerSize kWide{.layers = 4, .width = 512, .heads = 8};
constexpr TransformerSize kMiniLm{.layers = 6, .width = 384, .heads = 12};
constexpr int kGpt2Words = 50257;
constexpr int kMiniLmWords = 30522;
constexpr int64_t kTrainedLength = 128;
constexpr int64_t kCacheLength = 1024;

Node embedding_table(const std::string& name, int64_t rows, int64_t width,
                     DType dtype = DType::f32) {
  return nn::Embedding(name, rows, width, {.dtype = dtype, .weight_init = init::normal(0, 0.02)})
      .weight;
}

Workload image_inference(const std::string& name, VisionNetwork network, int64_t batch,
                         int64_t side) {
  const auto feeds = [=] { return std::vector{normal({batch, 3, side, side})}; };
  const auto compile = [=](Executor& executor, const Inputs& inputs) {
    nn::Pass pass;
    return executor.compile(inputs, {network(inputs[0], pass)});
  };
  return {name, feeds, compile};
}

// In bf16 the images are fed as bytes, as a loader for a GPU would.
Workload image_training(const std::string& name, VisionNetwork network, int64_t batch,
                        DType dtype = DType::f32) {
  const auto feeds = [=] {
    const Shape shape{batch, 3, 224, 224};
    return std::vector{dtype == DType::f32 ? normal(shape) : labels(shape, 256).astype(DType::u8),
                       labels({batch}, 1000)};
  };
  const auto compile = [=](Executor& executor, const Inputs& inputs) {
    nn::Pass pass{.training = true};
    const Node images = dtype == DType::f32 ? inputs[0] : cast(inputs[0], dtype) / 128 - 1;
    const Node loss = cross_entropy(cast(network(images, pass), DType::f32), inputs[1]);
    return executor.compile(inputs, {loss}, pass.updates + Sgd({.momentum = 0.9}).minimize(loss));
  };
  return {name, feeds, compile};
}

Workload text_encoding(const std::string& name, int64_t length) {
  const auto feeds = [=] { return std::vector{labels({1, length}, kMiniLmWords)}; };
  const auto compile = [=](Executor& executor, const Inputs& inputs) {
    const Node x = gather(embedding_table("words", kMiniLmWords, kMiniLm.width), inputs[0], 0) +
                   embedding_table("places", length, kMiniLm.width);
    return executor.compile(inputs, {reduce_mean(transformer(x, kMiniLm, attend_to_all), 1)});
  };
  return {name, feeds, compile};
}

Workload language_training(const std::string& name, const TransformerSize& size, int vocabulary,
                           int64_t batch, DType products = DType::f32,
                           int64_t length = kTrainedLength) {
  const auto feeds = [=] {
    const Shape shape{batch, length};
    return std::vector{labels(shape, vocabulary), labels(shape, vocabulary, 2)};
  };
  const auto compile = [=](Executor& executor, const Inputs& inputs) {
    const Node words = embedding_table("words", vocabulary, size.width);
    const Node x = gather(words, inputs[0], 0) + embedding_table("places", length, size.width);
    const auto causal = [](int /*layer*/, const Node& q, const Node& k, const Node& v) {
      return attention(q, k, v, {.causal = true});
    };
    const Node features = transformer(x, size, causal, {.products = products});
    const Node logits = matmul(cast(features, products), transpose(cast(words, products)));
    const Node loss = cross_entropy(cast(logits, DType::f32), inputs[1]);
    return executor.compile(inputs, {loss}, AdamW({.learning_rate = 1e-4}).minimize(loss));
  };
  return {name, feeds, compile};
}

// One token of each sequence, with keys and values from a cache that the step extends.
Workload decoding(const std::string& name, int64_t sequences, int64_t position, DType dtype) {
  const auto feeds = [=] {
    return std::vector{labels({sequences, 1}, kGpt2Words), Tensor::full({}, position, DType::i64)};
  };
  const auto compile = [=](Executor& executor, const Inputs& inputs) {
    const Node& at = inputs[1];
    Updates updates;
    const auto extended = [&](const Node& fresh) {
      const Shape shape{sequences, kGpt2.heads, kCacheLength, kGpt2.width / kGpt2.heads};
      const Node cache = variable("cache" + std::to_string(updates.size()), shape, init::normal(),
                                  {.dtype = dtype, .trainable = false});
      updates.push_back({cache, dynamic_update_slice(cache, fresh, 2, at)});
      return updates.back().value;
    };
    const auto cached = [&](int /*layer*/, const Node& q, const Node& k, const Node& v) {
      const Node keys = extended(k);
      return attention(q, keys, extended(v), {.mask = arange(kCacheLength) <= at});
    };
    const Node words = embedding_table("words", kGpt2Words, kGpt2.width, dtype);
    const Node places = embedding_table("places", kCacheLength, kGpt2.width, dtype);
    const Node x = gather(words, inputs[0], 0) + gather(places, at, 0);
    const Node features = transformer(x, kGpt2, cached, {dtype, dtype});
    return executor.compile(inputs, {matmul(features, transpose(words))}, updates);
  };
  return {name, feeds, compile};
}

}  // namespace

std::vector<Workload> real_sizes() {
  return {image_training("resnet18_train", resnet18, 8),
          image_inference("resnet18_infer", resnet18, 1, 224), text_encoding("encoder_infer", 128),
          text_encoding("encoder_short", 16), language_training("gpt2_train", kGpt2, kGpt2Words, 2),
          language_training("gpt_wide", kWide, 4096, 4),
          language_training("gpt_wide_bf16", kWide, 4096, 4, DType::bf16),
          decoding("gpt2_decode", 1, 128, DType::f32),
          decoding("gpt2_decode_bf16", 1, 128, DType::bf16),
          // Other shapes of the same kinds of work.
          image_inference("resnet50", resnet50, 1, 224),
          image_inference("resnet50_odd", resnet50, 3, 177),
          image_inference("mobilenet", mobilenet_v2, 1, 224),
          image_inference("mobilenet_odd", mobilenet_v2, 3, 177),
          image_inference("vit", vit, 1, 224), image_inference("vit_odd", vit, 3, 177),
          decoding("gpt2_decode_four", 4, 900, DType::f32)};
}

std::vector<Workload> gpu_sizes() {
  return {language_training("gpt2_gpu", kGpt2, kGpt2Words, 16, DType::bf16, 1024),
          image_training("resnet18_gpu", resnet18, 256, DType::bf16)};
}

}  // namespace bench
