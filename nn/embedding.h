#pragma once

#include <weft/graph/leaves.h>

namespace weft::nn {

struct EmbeddingOptions {
  DType dtype = DType::f32;
  bool trainable = true;
  Initializer weight_init = {};  ///< By default the standard normal, as in PyTorch.
};

/// A table with one row for each integer in `[0, entries)`.
struct Embedding {
  Embedding(const std::string& name, int64_t entries, int64_t width,
            const EmbeddingOptions& options = {}, SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& indices) const;

  Node weight;  ///< `<name>.weight`, of shape (entries, width).
};

}  // namespace weft::nn
