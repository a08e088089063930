#include "transformer.h"

namespace bench {

using namespace weft;

Node transformer(Node x, const TransformerSize& size, const Attend& attend,
                 const Precision& precision) {
  int count = 0;
  const auto normed = [&](const Node& input) {
    return nn::LayerNorm(std::to_string(count++), size.width, {.dtype = precision.weights})(input);
  };
  const auto projected = [&](const Node& input, int64_t width) {
    const nn::Linear layer(std::to_string(count++), input.shape()[-1].value(), width,
                           {.dtype = precision.weights});
    return layer(cast(input, precision.products));
  };
  for (int layer = 0; layer < size.layers; ++layer) {
    const Node heads = unflatten(projected(normed(x), 3 * size.width), -1,
                                 {3 * size.heads, size.width / size.heads});
    const std::vector<Node> qkv = split(swapaxes(heads, 1, 2), 3, 1);
    const Node mixed = flatten(swapaxes(attend(layer, qkv[0], qkv[1], qkv[2]), 1, 2), 2);
    x += cast(projected(mixed, size.width), x.dtype());
    const Node hidden = gelu(projected(normed(x), 4 * size.width), {.approximate = true});
    x += cast(projected(hidden, size.width), x.dtype());
  }
  return normed(x);
}

}  // namespace bench
