#pragma once

#include <weft/runtime/executor.h>
#include <weft/runtime/lower/signature.h>

namespace weft::detail {

inline std::vector<Tensor> values_of(const Feeds& feeds) {
  std::vector<Tensor> values;
  for (const auto& [input, value] : feeds) values.push_back(value);
  return values;
}

/// Of the function from `feeds` to `outputs`. Throws if they do not fit it.
inline Signature signature_for(const Feeds& feeds, const std::vector<Node>& outputs) {
  std::vector<Node> inputs;
  for (const auto& [input, value] : feeds) inputs.push_back(input);
  Signature signature(inputs, outputs, {});
  signature.check_feeds(values_of(feeds));
  return signature;
}

}  // namespace weft::detail
