// The blocks of GPT-2, which the real-size language models and the ViT share.
#pragma once

#include <weft/weft.h>

#include <functional>

namespace bench {

struct TransformerSize {
  int layers;
  int64_t width;
  int64_t heads;
};

struct Precision {
  weft::DType weights = weft::DType::f32;
  /// Of the products' operands. The other values have the dtype of the input.
  weft::DType products = weft::DType::f32;
};

/// From (batch, heads, length, width) each.
using Attend = std::function<weft::Node(int layer, const weft::Node& q, const weft::Node& k,
                                        const weft::Node& v)>;

inline weft::Node attend_to_all(int /*layer*/, const weft::Node& q, const weft::Node& k,
                                const weft::Node& v) {
  return attention(q, k, v);
}

/// Maps (batch, length, width) to the same, and ends with a norm.
weft::Node transformer(weft::Node x, const TransformerSize& size, const Attend& attend,
                       const Precision& precision = {});

}  // namespace bench
